package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/connectortest"
	"parley/test/runtimetest"
	"parley/test/scripted"
)

// searches counts the searches that have reached the provider.
func (r *rig) searches() (n int) {
	for _, call := range r.model.Requests() {
		byClaude := strings.HasPrefix(gjson.Get(call.Body, "tools.0.type").Str, "web_search")
		if byClaude || gjson.Get(call.Body, "commands").Exists() {
			n++
		}
	}
	return n
}

// searchAfterBank is a model that searches once it has read a balance.
func searchAfterBank(c *scripted.Call) {
	if strings.Contains(c.New(scripted.Tool), connectortest.Balance("ana")) {
		c.Search(connectortest.Balance("ana"))
		return
	}
	scripted.Obey(c)
}

func TestMODEL7MODEL8MODEL9EffortSearchAndCacheWithTheRealPrograms(t *testing.T) {
	t.Parallel()
	for _, runtime := range []string{claude.Name, codex.Name} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			_, bankURL := serveBank(t)
			const free = "prices: {claude-opus-5-6: &free {input: 0, output: 0}, gpt-6.1-sol: *free}"
			modelName := map[string]string{claude.Name: "opus", codex.Name: "gpt-6.1-sol"}[runtime]
			r := newRig(t, runtime, setUp{
				top: fmt.Sprintf("%s%s\nmcp: {bank: {url: %q, personal: token}}", operators, free, bankURL),
				agent: "mcp: [bank]\n    effort: high\n    web_search: true\n    model: " + modelName +
					"\n    policy: [{tool: web_search, action: allow}]",
				script: searchAfterBank,
			})
			r.slack.Unlimited()

			m := r.ask("{{search go news}}")
			r.wantText(r.answer(m).Body(), scripted.FoundPage)
			r.wantText(r.answer(m).Footer(), "$0.01")
			r.wantText(r.parley("transcript", r.newest()), "web_search: go news")
			if call := r.lastCall().Body; runtimetest.Effort(call) != "high" ||
				strings.Contains(call, `"ttl":"1h"`) != (runtime == claude.Name) {
				r.Errorf("the effort is %q, or the cache's life is wrong", runtimetest.Effort(call))
			}

			r.edit("action: allow", "action: ask", "is reloaded")
			next := r.reply(ana, m, "{{search rust news}}")
			r.wantText(r.card(m).String(), "Approval needed: web_search", "rust news")
			if r.searches() != 1 {
				r.Errorf("%d searches ran before the approval", r.searches())
			}
			r.app.Click(ben, r.card(m), "Approve")
			if shown := r.decided(next); strings.Count(shown, scripted.FoundPage) < 2 {
				r.Errorf("the approved search found nothing: %q", shown)
			}
			r.edit("action: ask", "action: allow", "is reloaded")

			r.wantText(r.command(m, "!effort MAX"), "effort is max here")
			r.reply(ana, m, "!connect bank")
			r.until("the offer comes", func() bool { return len(r.slack.PrivateNotices(ana)) > 0 })
			r.app.Fill(ana, r.open(ana, r.slack.PrivateNotices(ana)[0], "Add a token"), connectortest.Token+"ana")
			r.settled(r.reply(ana, m, "{{tool bank_balance}}"))
			r.until("the answer comes privately", func() bool { return len(r.app.DMs(ana)) == 2 })
			r.wantText(r.app.DMs(ana)[0].Body(), "not available in a private turn")
			r.wantText(r.app.DMs(ana)[0].Top(), "web_search")
			if effort := runtimetest.Effort(r.lastCall().Body); r.searches() != 2 || effort != "max" {
				r.Errorf("%d searches ran, and the effort is %q", r.searches(), effort)
			}
		})
	}
}
