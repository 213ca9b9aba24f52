package scenario

import (
	"testing"
	"time"

	"parley/internal/domain/forge"
	gh "parley/test/githubtest"
)

func TestFACT4TheAgentIsToldOnceWhyAReviewWasDismissed(t *testing.T) {
	scenario(t, func(w *world) {
		pull := w.github.Open(gh.Issue{By: gh.Ana, Branch: "fix"})
		review := w.github.BeginReview(gh.Ana, pull)
		w.github.Submit(review, forge.ChangesRequested, "Use tabs.")
		w.mention(pull, "{say one}")
		w.wantPrompt("asks for changes", "Use tabs.")

		w.github.Dismiss(gh.Ana, review, "We use spaces.")
		w.pass(2 * time.Second)
		w.mention(pull, "{say two}")
		w.wantPrompt(forge.AboutDismissal("ana"), "We use spaces.", "!Use tabs.")
		w.mention(pull, "{say three}")
		w.wantPrompt("!We use spaces.")
	}, onGitHub)
}
