package repos

import (
	"context"

	"parley/internal/gateway/git"
	"parley/internal/pipeline/prompt"
)

// findTipOnly reports whether a checkout lacks its history. One that has it is looked at once for each worker.
func (r *Repos) findTipOnly(ctx context.Context, repo git.Repo) bool {
	if tipOnly, seen := r.Access.tipOnly.Load(repo.URL); seen && !tipOnly.(bool) {
		return false
	}
	tipOnly := repo.IsTipOnly(ctx, r.shell)
	if ctx.Err() == nil {
		r.Access.tipOnly.Store(repo.URL, tipOnly)
	}
	return tipOnly
}

// CompleteHistories fetches what Follow found the checkouts to lack, while the agent works. The worker needs a grant
// for git. What the turn's end cuts off begins again in the next turn.
func (r *Repos) CompleteHistories(ctx context.Context, beside func(task func() error)) {
	for _, repo := range r.Guard.Repos() {
		if tipOnly, seen := r.Access.tipOnly.Load(repo.URL); seen && tipOnly.(bool) {
			r.complete(ctx, repo, beside)
		}
	}
}

// CompleteAdded does the same for a repository that the agent has just added, and returns what the agent is to know.
// turn ends with the turn.
func (r *Repos) CompleteAdded(turn context.Context, repo git.Repo, beside func(task func() error)) string {
	r.Access.tipOnly.Delete(repo.URL)
	if !r.findTipOnly(turn, repo) {
		return ""
	}
	r.complete(turn, repo, beside)
	return prompt.TipOnly(repo.URL)
}

func (r *Repos) complete(ctx context.Context, repo git.Repo, beside func(task func() error)) {
	beside(func() error {
		if err := repo.CompleteHistory(ctx, r.Worker.Shell); err != nil && ctx.Err() == nil {
			r.Log.Warn("cannot fetch a checkout's history", "repository", repo.URL, "err", err)
		}
		return nil
	})
}
