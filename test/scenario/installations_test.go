package scenario

import (
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/route"
	gh "parley/test/githubtest"
)

func TestADDR8AnotherGitHubAccountsInstallationStartsNothing(t *testing.T) {
	scenario(t, func(w *world) {
		issue := w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo {say served}"})
		w.pass(10 * time.Minute)
		w.same(w.inGitHub(issue), "")
		w.wantPrompts(0)
		w.wantText(w.log.String(), "acme", "add it to github.accounts")
	}, onGitHub, reacts(agent.Reaction{Kind: "issue", Run: agent.Run{Text: "{say triaged}"}}), func(w *world) {
		w.github.Foreign = true
		w.settings.Allow = route.Allow{Everyone: true}
	})
}
