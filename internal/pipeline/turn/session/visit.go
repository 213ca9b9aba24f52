package session

import (
	"context"

	"parley/internal/agent"
	"parley/internal/lib/live"
	"parley/internal/pipeline/turn/prepare"
	"parley/internal/pipeline/visit"
)

// Wake gives a session with no worker its files, a sandbox and its services, for the visitors whose spec p has.
func (s *Session) Wake(ctx context.Context, p *prepare.Preparer, agents *live.Value[agent.Set]) error {
	opened, err := s.workspace.Open(ctx)
	if err != nil {
		return err
	}
	if opened.Empty {
		return visit.ErrNoFiles
	}
	plan := p.Plan(ctx, prepare.Look{Afresh: s.restarted})
	root, err := p.Environments.Root(ctx, plan, func() func(string) { return func(string) {} })
	if err != nil {
		return err
	}
	started, err := s.workspace.StartWorker(ctx, workerSpec(p.Spec, agents, root.Root, plan))
	if err != nil {
		return err
	}
	s.wokeForVisitors(plan, subjectOf(p.Spec))
	s.hosts.Follow(ctx, started, p.Spec.Audience)
	// A service that fails does not keep out the visitor, who may have come to mend it. The next turn reports it.
	started.Services.Ensure(ctx, plan.Recipe.Services)
	return ctx.Err()
}
