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
