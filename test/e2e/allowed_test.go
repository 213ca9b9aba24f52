package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/runtime/acp"
	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/egresstest"
	"parley/test/gittest"
)

const commandRules = `policy:
  - {tool: shell, command: [echo, curl], action: allow}
  - {tool: shell, command: rm, action: deny, reason: nothing is removed}
`

// allowNext presses the button on what is asked next in a thread, and returns what that said.
func (r *rig) allowNext(m message) string {
	r.Helper()
	card := r.card(m)
	r.app.Click(ben, card, "Allow for this thread")
	r.decided(m)
	return card.String()
}

// The host is an address that is kept for documentation, so nothing is looked up. The test's proxy stands in for it.
const fetchPage = "{{run curl -sk -w [%{http_connect}] https://" + egresstest.Address + "}}"

func withPage(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the page") }

func TestGRANT4GRANT5GRANT11EachRuntimeKeepsToCommandRulesAndToWhatIsAllowed(t *testing.T) {
	t.Parallel()
	for _, runtime := range []string{claude.Name, codex.Name, acp.OpenCodeRelease.Name} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, runtime, setUp{top: operators + commandRules, prepare: behindProxy(withPage)})
			r.slack.Unlimited()
			root := r.ask("{{run echo one && echo two}}")
			r.want(root, "Output: one\ntwo")

			shown := r.allowNext(r.reply(ana, root, "{{run echo three; touch kept}}"))
			r.wantText(shown, "covers commands that begin with “touch”.")
			r.followUp(root, `{{run env bash -c '/bin/r"m" kept'}}`)
			r.wantText(r.followUp(root, "{{run touch more && echo *}}"), "kept more")

			r.wantText(r.allowNext(r.reply(ana, root, fetchPage)), "The sandbox refused "+egresstest.Address)
			r.wantText(r.followUp(root, fetchPage), "the page")

			id := r.newest()
			r.wantText(r.parley("approvals", "allowed", id), "begin with “touch”", "sending anything to")
			first := gjson.Get(r.parley("approvals", "allowed", id, "--json"), "approvals.0.id").Str
			r.wantText(r.parley("approvals", "revoke", id, first), "Revoked.")
			again := r.reply(ana, root, "{{run touch last}}")
			r.card(root)
			waiting := gjson.Get(r.parley("approvals", "--json"), "approvals.0.id").Str
			r.wantText(r.parley("approvals", "show", waiting), "covers commands that begin with “touch”")
			r.wantText(r.parley("approvals", "allow", waiting), "Allowed for this thread")
			r.decided(again)
		})
	}
}

func TestGRANT10GRANT11AnotherNodeOpensAndClosesAHostAndCarriesOn(t *testing.T) {
	t.Parallel()
	first := newRig(t, claude.Name, setUp{top: shares(t) + operators + commandRules, prepare: behindProxy(withPage)})
	first.slack.Unlimited()
	root := first.ask("{{run touch kept}}")
	first.allowNext(root)
	second, id := first.another(), first.newest()
	first.must(second.server.Start())

	// The first node's sandbox waits for the host in one command.
	untilReached := "curl -fsk --retry 600 --retry-delay 1 --retry-all-errors https://" + egresstest.Address
	waiting := first.reply(ana, root, "{{run "+untilReached+"}}")
	first.card(root)
	offer := gjson.Get(second.parley("approvals", "allowed", id, "--json"), "refused.0.id").Str
	second.wantText(second.parley("approvals", "allow", offer), "Allowed for this thread")
	first.wantText(first.decided(waiting), "the page")
	second.wantText(second.parley("approvals", "revoke", id, offer), "Revoked.")
	first.wantText(strings.Join(first.settled(first.reply(ana, root, fetchPage)), "\n"), "[403]")
	if strings.Contains(second.server.Log(), "turn ended") {
		t.Error("a warm conversation moved")
	}

	first.server.Kill()
	second.wantText(second.followUp(root, "{{run touch more && echo unasked}}"), "Output: unasked")
}

func TestGRANT7APushIsAllowedForItsRefAndNeverToDeleteIt(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	repos := fmt.Sprintf("repos: [{url: %q, token: %s}]", host.URL, gittest.Token)
	r := newRig(t, claude.Name, setUp{top: operators, agent: repos})
	r.slack.Unlimited()
	const push = "{{run git commit -q --allow-empty -m %s; git push -q origin %s}}"
	root := r.ask(fmt.Sprintf(push, "one", "HEAD:refs/heads/side"))
	r.wantText(r.allowNext(root), `covers calls of push with ref = "refs/heads/side" and repository =`)
	r.followUp(root, fmt.Sprintf(push, "two", "HEAD:side"))
	for refs, buttons := range map[string]string{"HEAD:refs/heads/other": "Allow for", ":side": "[Approve Deny]"} {
		m := r.reply(ana, root, fmt.Sprintf(push, "three", refs))
		card := r.card(root)
		r.wantText(fmt.Sprint(card.Buttons()), buttons)
		r.app.Click(ben, card, "Deny")
		r.decided(m)
	}
	r.wantText(host.Refs(), "side=two")
}
