package compose

import "context"

// repositories lists the checkouts in every turn, since a runtime that compacts its context may drop an earlier note.
func repositories(_ context.Context, t Turn, d *Draft) error {
	d.text.Repositories(t.Repos, t.Spec.OwnBranch())
	return nil
}

// repoPatterns is not for outsiders, since a pattern may name a private host or project.
func repoPatterns(_ context.Context, t Turn, d *Draft) error {
	d.text.RepoPatterns(t.Spec.Agent.RepoPatterns)
	return nil
}
