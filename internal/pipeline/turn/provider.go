package turn

import (
	"context"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
	"parley/internal/people/login"
	"parley/internal/pipeline/turn/outage"
	"parley/internal/pipeline/turnspec"
	"parley/internal/runtime"
	"parley/internal/store"
)

// route makes the turn's router, and puts the turn on the provider that it begins with.
func (r *run) route(ctx context.Context) {
	r.router = outage.New(outage.Options{
		Turn: &routedTurn{run: r, ctx: ctx, spec: r.spec}, Ctx: ctx,
		Payer: r.spec.Payer, Fallbacks: r.spec.Fallbacks, Detour: &r.session.detour, Log: r.log,
	})
	r.journal.Hide(r.spec.Payer.APIKey, r.spec.Payer.Bearer)
	for _, fallback := range r.spec.Fallbacks {
		r.journal.Hide(fallback.APIKey, fallback.Bearer)
	}
	r.spec.Payer = r.router.ProgramPayer()
}

// presentSpec is the spec with the payer that the turn is on.
func (r *run) presentSpec() turnspec.Spec {
	spec := r.spec
	spec.Payer = r.router.Payer()
	return spec
}

// outlast is the remedy for a program that a provider's failure has stopped, while the turn still has a provider to
// try. It fails with errNoRemedy otherwise.
func (r *run) outlast(ctx context.Context, cause fault.Cause) (runtime.Prompt, error) {
	if r.router.TakeRestart() {
		// Tool calls read the spec.
		r.revoke()
		r.spec.Payer = r.router.ProgramPayer()
		return r.restartAgent(ctx)
	}
	if !r.router.GoOn(cause) {
		return runtime.Prompt{}, errNoRemedy
	}
	if !r.session.Running() || !r.session.remembers {
		return r.restartAgent(ctx)
	}
	return r.goOn(ctx)
}

// recordPayers stores what the turn has found out about its logins.
func (r *run) recordPayers(ctx context.Context, tx store.Owned, how Ending, used event.Usage) error {
	if r.router == nil {
		return nil
	}
	refused := r.router.BadKeys()
	if how.Cause == fault.BadKey {
		// On a plan, only the program knows.
		refused = append(refused, r.router.Payer().ID)
	}
	if used.Total() > 0 {
		allowances := store.Allowances{V: used.Allowances, Valid: len(used.Allowances) > 0}
		if err := tx.SetPayer(ctx, r.meter.Payer().ID, false, allowances); err != nil {
			return err
		}
	}
	for _, id := range refused {
		if err := tx.SetPayer(ctx, id, true, store.Allowances{}); err != nil {
			return err
		}
	}
	return nil
}

// routedTurn implements outage.Turn.
type routedTurn struct {
	run *run
	ctx context.Context
	// spec is a copy, since the run's own changes with the provider.
	spec turnspec.Spec
	// endWait is nil unless the turn is waiting.
	endWait func()
}

func (t *routedTurn) SetWaiting(waiting bool) {
	var what string
	if waiting {
		what = "the provider"
		t.endWait = t.run.turn.waits.Begin()
	} else {
		t.endWait()
		t.endWait = nil
	}
	t.check(t.run.journal.SetWaiting(t.ctx, what))
}

func (t *routedTurn) Announce(line string) {
	t.check(t.run.order.Claim.Write(t.ctx, func(ctx context.Context, tx store.Owned) error {
		_, err := t.spec.Audience.Record(ctx, tx, event.Notice{Text: line})
		return err
	}))
}

func (t *routedTurn) Fail(payer login.Payer, cause fault.Cause) {
	spec := t.spec
	spec.Payer = payer
	t.run.turn.End(agentFailure(spec, cause))
}

func (t *routedTurn) check(err error) {
	if err != nil && t.ctx.Err() == nil {
		t.run.crash(err)
	}
}
