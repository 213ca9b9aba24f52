package turn

import (
	"context"

	"parley/internal/domain/event"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/pipeline/turn/control"
	"parley/internal/pipeline/turn/grant"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turn/prepare"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/pipeline/turn/session"
	"parley/internal/pipeline/turn/steer"
	"parley/internal/pipeline/turnspec"
)

// briefing tells the thread and the agent how things stand as a turn begins.
type briefing struct {
	// sources has what the prompt's sources read, as far as that is known before the agent runs.
	sources   compose.Turn
	control   *control.Turn
	guard     *turnspec.Guard
	session   *session.Session
	memory    *session.Memory
	additions *repos.Additions
	preparer  *prepare.Preparer
	grants    *grant.Grants
	steering  *steer.Steering
	journal   *journal.Journal

	// followed is true if the turn began by bringing the tree to what people had pushed.
	followed bool
}

// announceRepos stores the repositories that are new to the thread, and tells it of those that the turn does not get.
func (b *briefing) announceRepos(ctx context.Context) error {
	notices, err := b.additions.Announce(ctx)
	b.tell(notices)
	return err
}

func (b *briefing) tell(notices []string) {
	for _, notice := range notices {
		b.journal.Queue(event.Notice{Text: notice})
	}
}

// compose writes the prompt. Meanwhile the repositories' hosts are asked what people have pushed. cold is true if this
// turn started the agent.
func (b *briefing) compose(ctx context.Context, cold bool) (*compose.Draft, error) {
	notices, err := b.additions.Settle(ctx)
	b.tell(notices)
	if err != nil {
		return nil, err
	}
	t := b.sources
	t.Cold = cold
	t.Remembers = b.session.Remembers()
	t.Memory = b.memory.Row()

	repositories := b.preparer.Repos()
	checks := repositories.BeginChecks(ctx, repos.Start{Cold: cold, Resumed: cold && t.Remembers, Go: b.control.Beside})
	t.FollowBranches = func(ctx context.Context, p *prompt.Builder) (err error) {
		if len(checks) == 0 {
			return nil
		}
		revoke := b.grants.ToParley(ctx)
		defer revoke()
		b.followed, err = repositories.Follow(ctx, p, checks, t.Memory.LostSeq)
		return err
	}
	t.FetchBranch = func(ctx context.Context, repo git.Repo, branch string) bool {
		revoke := b.grants.ToParley(ctx)
		defer revoke()
		return repositories.FetchBranch(ctx, repo, branch)
	}

	t.Spec.Inputs, err = b.steering.PresentInputs(ctx)
	if err != nil {
		return nil, err
	}
	t.Repos = b.preparer.Present(b.guard.Repos())
	t.Troubles = b.preparer.Troubles()
	t.Services = b.session.Services()
	t.AtTerminal = b.session.Visitors().Terminals()
	return compose.Write(ctx, t)
}
