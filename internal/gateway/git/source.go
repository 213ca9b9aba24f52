package git

import (
	"context"
	"slices"
)

// Refresh is a call of Mirrors.Tip that a turn has just made, and its answer.
type Refresh struct {
	Repo Repo
	Tip  Tip
}

// refresher brings a mirror up to date.
type refresher func(context.Context, Repo) (mirror, listing, error)

// source gives the mirror that is to serve a call, once the mirror is current and people's moves are recorded.
// tipWillDo is true for a checkout that somebody waits for.
func (q request) source(fetches, tipWillDo bool) (mirror, error) {
	mirrors := q.Tracker.Mirrors
	refresh := mirrors.refresh
	if tipWillDo {
		refresh = mirrors.refreshStart
	}
	if fetches {
		refresh = q.unlessRefreshed(refresh, tipWillDo)
	}
	v, err := q.Tracker.updateWith(q.ctx, q.Repo, refresh)
	if err != nil || !tipWillDo {
		return v.mirror, err
	}
	return mirrors.shorten(q.ctx, v.mirror, listing{head: v.defaultBranch, refs: v.refs})
}

// unlessRefreshed leaves the host alone if a mirror has what the turn was just told.
func (q request) unlessRefreshed(refresh refresher, tipWillDo bool) refresher {
	i := slices.IndexFunc(q.Refreshed, func(r Refresh) bool { return r.Repo.URL == q.URL && r.Repo.Head == q.Head })
	if i < 0 {
		return refresh
	}
	tip := q.Refreshed[i].Tip
	candidates := []mirror{q.Tracker.Mirrors.of(q.Repo)}
	if tipWillDo {
		candidates = append(candidates, q.Tracker.Mirrors.tipOf(q.Repo, heads+tip.Branch))
	}
	return func(ctx context.Context, r Repo) (mirror, listing, error) {
		for _, m := range candidates {
			stored, err := m.stored(ctx)
			if err == nil && (tip.Branch == "" || stored.refs[heads+tip.Branch] == tip.Commit) {
				return m, stored, nil
			}
		}
		return refresh(ctx, r)
	}
}
