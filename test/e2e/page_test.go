package e2e

import (
	"testing"

	"parley/internal/runtime/claude"
)

func TestPAGE4PAGE6PAGE7PAGE10AConversationIsFollowedInABrowser(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{top: "users: {ana: {role: owner}}"})
	b := newBrowser(t)
	b.signIn(r, "ana")
	b.open(r.server.URL + "/threads")
	b.tabTo("main [name=text]")
	const (
		dot  = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
		file = `"file_path":"/agent/work/a.go"`
	)
	b.eval("document.activeElement.value = `Rename the greeting, and run the tests\n`")
	b.keys("\r")
	b.sees("No orders.")
	b.post(`{{run printf 'package a\n\nconst greeting = "hello"\n' > a.go; echo ` + dot + ` | base64 -d > a.png; ` +
		`seq 5000; echo PASS}}`)
	b.until("document.querySelector('.call') && !document.querySelector('.live')")
	b.click(".call summary")
	b.until("document.querySelector('.call[open] pre').scrollTop > 0")
	b.post(`{{builtin Read {` + file + `} }} {{builtin Edit {` + file + `,"old_string":"hello","new_string":"hi"} }} ` +
		`{{attach a.png}} {{question Which colour?}}`)
	b.has(".ask [value=Red]")
	b.until("document.querySelector('.picture img').naturalWidth === 1")
	b.eval("document.querySelector('.call:has(.lines)').open = true")
	b.until("document.querySelector('.call .added').textContent.includes('hi') && " +
		"document.querySelectorAll('.call[open]').length === 2")
	b.look("transcript")
	page := b.eval("location.href")
	for name, path := range map[string]string{"needs-me": "/threads?view=needs_me", "asks": "/approvals"} {
		b.open(r.server.URL + path)
		b.sees("Rename the greeting")
		b.look(name)
	}
	b.open(page)
	b.click(".ask [value=Red]")
	b.sees("Answered by ana: Red")
	b.until("!document.querySelector('.live, .unfinished, .ask form')")
}

func TestNOTE7PLAN7GRANT6CHILD12TheirPagesAreUsedInABrowser(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{
		top: "users: {ana: {role: owner, slack: " + ana + "}}\n" + commandRules, prepare: behindProxy(withPage),
	})
	r.slack.Unlimited()
	b := newBrowser(t)
	b.signIn(r, "ana")
	b.useNotes(r)
	b.useSchedules(r)
	b.useAllowed(r)
	b.useChildren(r)
}

// agreeAndClick presses a button that asks whether one is sure.
func (b *browser) agreeAndClick(selector string) {
	b.Helper()
	b.has(selector)
	b.eval("window.confirm = () => true")
	b.click(selector)
}

func (b *browser) useNotes(r *rig) {
	r.shows(r.app, r.ask("!remember We use pnpm, and never npm. <img src=x>"), "Saved as note")
	b.open(r.server.URL + "/notes")
	b.sees("We use pnpm")
	b.tabTo("form.panel textarea")
	b.keys("Call me Annie.")
	b.click("form.panel .primary")
	b.until("document.querySelectorAll('.page details').length === 2")
	b.click(".page summary")
	b.look("notes")

	b.eval("document.querySelector('details[open] textarea').value = 'Deploy on Tuesdays.'")
	b.click("details[open] .primary")
	b.until("!document.querySelector('details[open]')")
	b.tabTo(".page [name=q]")
	b.keys("tuesdays\r")
	b.until("document.querySelectorAll('.page details').length === 1")
	b.sees("Deploy on Tuesdays.")
	b.click(".page summary")
	b.agreeAndClick("details[open] .danger")
	b.until("!document.body.innerText.includes('Tuesdays')")
}

func (b *browser) useSchedules(r *rig) {
	r.confirm(r.ask("!schedule 0 9 29 2 * Sum up the open pull requests, and say which of them wait for a review."))
	b.open(r.server.URL + "/schedules")
	b.click("[value=pause]")
	b.has("[value=resume]")
	b.look("schedules")
	b.click("[value=resume]")
	b.has("[value=pause]")
	b.click("[value=run]")
	b.sees("Run by ana")
	b.sees("answered")
	b.look("schedule")
	b.click("[value=pause]")
	b.has("#schedule [value=resume]")
	b.agreeAndClick("[value=remove]")
	b.sees("There is no schedule.")
}

func (b *browser) useAllowed(r *rig) {
	root := r.ask("{{run touch kept}}")
	r.app.Click(ana, r.card(root), "Allow for this thread")
	r.decided(root)
	r.settled(r.reply(ana, root, fetchPage))
	b.open(r.server.URL + "/threads/" + r.newest() + "/allowed")
	b.sees("The sandbox refused")
	b.look("allowed")
	b.click(".page button:not(.danger)")
	b.until("document.querySelectorAll('.page .danger').length === 2")
	b.click(".page .danger")
	b.until("document.querySelectorAll('.page .danger').length === 1")
}

func (b *browser) useChildren(r *rig) {
	// JSON's escapes hide the child's order from its parent's turn.
	const tasks = `{"tasks":[{"name":"docs","task":"Update the docs."},` +
		`{"name":"payments-reconciliation-jobs","task":"\u007b\u007bhang\u007d\u007d"}]}`
	b.open(r.server.URL + "/threads")
	b.tabTo("main [name=text]")
	b.keys("Move both to Node 24\r")
	b.sees("No orders.")
	b.post("{{tool start_children " + tasks + " }}")
	b.has("[aria-label=Children] .good")
	b.has("[aria-label=Children] .busy")
	b.look("children")
	b.click("[data-stop]")
	b.until("document.querySelector('[aria-label=Children]').innerText.includes('stopped')")
	b.click("[aria-label=Children] a")
	b.sees("This is a child")
	b.look("child")
}
