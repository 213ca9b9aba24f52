package gitea_test

import (
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/forge"
	"parley/test/forgetest"
)

func TestFACT4TheReasonForADismissalIsInTheHistory(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull, _ := w.openPull("@echo look")
	w.Review(eve, pull, forgetest.Review{Verdict: forge.ChangesRequested, Body: "Use tabs."})
	reviews, _, err := w.Admin().ListPullReviews(w.Owner, w.Name, pull, sdk.ListPullReviewsOptions{})
	must(t, err)
	reason := sdk.DismissPullReviewOptions{Message: "We use spaces."}
	_, err = w.Admin().DismissPullReview(w.Owner, w.Name, pull, reviews[0].ID, reason)
	must(t, err)

	history, err := w.app.History(t.Context(), w.message("look").Address, time.Time{})
	must(t, err)
	var texts []string
	for _, m := range history[1:] {
		texts = append(texts, m.Text)
	}
	same(t, "the posts", texts, []string{"Use tabs.", forge.AboutDismissal("eve") + "\n\nWe use spaces."})
}
