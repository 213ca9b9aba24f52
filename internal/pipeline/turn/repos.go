package turn

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/repos"
)

// subject is the repository that the turn is about, if there is one.
func (t *turn) subject() chat.Work { return t.last().Work }

// repos is valid for as long as the present worker runs.
func (t *turn) repos() *repos.Repos {
	return &repos.Repos{
		Spec: t.spec, Guard: t.guard, Approvals: t.approvals, Access: t.loans, Worker: t.worker,
		Mirrors: t.Mirrors, Store: t.Store.Queries, Claim: t.claim, Log: t.log,
	}
}

func (t *turn) beginChecks(ctx context.Context, cold bool) []repos.Check {
	return t.repos().BeginChecks(ctx, repos.Start{Cold: cold, Resumed: cold && t.remembers, Go: func(task func() error) {
		t.asides.Go(func() {
			if err := task(); err != nil {
				t.crashed(err)
			}
		})
	}})
}

func (t *turn) followBranches(ctx context.Context, p *prompt.Builder, checks []repos.Check) error {
	if len(checks) == 0 {
		return nil
	}
	defer t.worker.Grant(t.ownGrant(ctx))()
	return t.repos().Follow(ctx, p, checks, t.firstSeq, t.row.LostSeq)
}
