package repos

import (
	"context"

	"parley/internal/gateway/git"
)

// FetchBranch brings a checkout's copy of a remote branch up to date, and reports whether it could.
// The worker must have a grant for git.
func (r *Repos) FetchBranch(ctx context.Context, repo git.Repo, branch string) bool {
	// A checkout that lacks its history cannot be compared with another branch.
	if !git.ValidRef(branch) || r.findTipOnly(ctx, repo) {
		return false
	}
	const script = `cd "./$1" && git fetch --quiet --no-auto-gc --no-tags --no-recurse-submodules --no-write-fetch-head \
		origin "+refs/heads/$2:refs/remotes/origin/$2"`
	said, err := r.shell(ctx, "-c", script, "base", repo.Dir, branch)
	if err != nil && ctx.Err() == nil {
		r.Log.Warn("cannot fetch a pull request's base", "repository", repo.URL, "err", err, "output", said)
	}
	return err == nil
}
