package session

import (
	"context"
	"log/slog"

	"parley/internal/agent"
	"parley/internal/domain/event"
	"parley/internal/lib/live"
	"parley/internal/people/login"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turnspec"
	"parley/internal/pipeline/visit"
	"parley/internal/workspace/environment"
	"parley/internal/workspace/worker"
)

// Sandbox starts the workers that one turn needs.
type Sandbox struct {
	Spec turnspec.Spec
	// Payer is the one that the program is to be started for.
	Payer   func() login.Payer
	Session *Session
	Agents  *live.Value[agent.Set]
	Logins  *login.Manager
	Journal *journal.Journal
	Log     *slog.Logger
}

func workerSpec(spec turnspec.Spec, all *live.Value[agent.Set], root worker.Root, plan environment.Plan) worker.Spec {
	return worker.Spec{Agent: spec.Agent, Agents: all, Servers: spec.Servers, Root: root, Env: plan.Recipe.Env}
}

func (b *Sandbox) spec(root worker.Root, plan environment.Plan) worker.Spec {
	return workerSpec(b.Spec, b.Agents, root, plan)
}

// suitsPayer is false for a worker whose plan has come or gone, since a plan's login is part of its sandbox.
func (b *Sandbox) suitsPayer() bool {
	return b.Session.workspace.Worker().OnPlan() == (b.Payer().Kind == login.Plan)
}

func (b *Sandbox) start(ctx context.Context, spec worker.Spec) (err error) {
	if payer := b.Payer(); payer.Kind == login.Plan {
		b.Session.visitors.Bar(visit.ErrPlan)
		spec.Plan = &worker.Plan{URL: payer.PlanURL}
		spec.Plan.Login, spec.Plan.Release, err = b.Logins.Borrow(ctx, payer)
		if err != nil {
			return err
		}
	}
	spec.Waiting = func() { b.tellOfWait(ctx) }
	started, err := b.Session.workspace.StartWorker(ctx, spec)
	if err != nil {
		return err
	}
	if b.Spec.Audience.Private() {
		// This sandbox replaces one in mid-turn, and has its files.
		started.RestrictNetwork()
	}
	return nil
}

func (b *Sandbox) tellOfWait(ctx context.Context) {
	const say = "The cluster has no room for this conversation's sandbox yet. The turn goes on by itself once it has."
	if err := b.Journal.Append(ctx, event.Notice{Text: say}); err != nil && ctx.Err() == nil {
		b.Log.Error("cannot tell of the wait for a sandbox", "err", err)
	}
}
