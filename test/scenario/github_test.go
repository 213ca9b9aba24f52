package scenario

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	gh "parley/test/githubtest"
)

func TestFORGE13ATurnOutlastsATokenThatGitHubDoesNotKnowYet(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusNotFound} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			scenario(t, func(w *world) {
				w.github.With(func() { w.github.TokenLag, w.github.LagStatus = 2*time.Second, status })
				pull := w.github.Open(gh.Issue{By: gh.Ana, Branch: "fix", Body: "The description."})
				w.github.Say(gh.Ana, pull, "@echo {say done}")
				w.pass(4 * time.Second)
				w.same(w.inGitHub(pull), "done")
				w.wantPrompts(1)
				w.wantPrompt("The description.")
				// One token is for the API and one for git, so none was thrown away.
				w.same(fmt.Sprint(w.github.Minted(), " tokens, for git ", w.github.GitTokens()), "2 tokens, for git [write]")
			}, onGitHub)
		})
	}
}

func TestFORGE14AnAnswerThatComesTooQuicklyIsSentLaterAndOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.github.ThrottleWith422()
		issue := w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo {say first}"})
		w.pass(50 * time.Second)
		w.same(w.inGitHub(issue), "")
		w.pass(10 * time.Second)
		w.same(w.inGitHub(issue), "first")

		w.github.ThrottleWith422()
		w.github.Say(gh.Ana, issue, "@echo {say second}")
		w.same(w.inGitHub(issue), "first")
		w.restart()
		w.pass(time.Minute)
		w.same(w.inGitHub(issue), "first | second")
		w.wantPrompts(2)
	}, onGitHub)
}
