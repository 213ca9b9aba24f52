package compose

import (
	"context"
	"slices"

	"parley/internal/gateway/git"
)

// subject names the issue or the pull request that the turn is about. It does so in every turn, since a title or a
// base can change, and a runtime that compacts its context may drop an earlier note.
func subject(ctx context.Context, t Turn, d *Draft) error {
	work := t.Spec.Message().Work
	if work.Number == 0 {
		return nil
	}
	work.Title = t.Masker.MaskInput(work.Title)
	i := slices.IndexFunc(t.Repos, func(r git.Repo) bool { return r.Is(work.URL) })
	hasBase := i >= 0 && work.Base != "" && t.FetchBranch(ctx, t.Repos[i], work.Base)
	d.text.Subject(work, hasBase)
	d.text.Renamed(work.URL, t.Spec.FormerURLs)
	return nil
}
