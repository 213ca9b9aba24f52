package turn

import (
	"context"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
	"parley/internal/people/login"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/turn/control"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turn/meter"
	"parley/internal/pipeline/turn/outage"
	"parley/internal/store"
)

// billing is who pays for a turn's model calls, and what those use.
type billing struct {
	router *outage.Router
	meter  *meter.Meter
}

// onPlan reports whether the agent's program runs on a subscription.
func (b billing) onPlan() bool { return b.router.ProgramPayer().Kind == login.Plan }

// recordPayers stores what the turn has found out about its logins.
func (b billing) recordPayers(ctx context.Context, tx store.Owned, how ending.Ending, used event.Usage) error {
	refused := b.router.BadKeys()
	if how.Cause == fault.BadKey {
		// On a plan, only the program knows.
		refused = append(refused, b.router.Payer().ID)
	}
	if used.Total() > 0 {
		allowances := store.Allowances{V: used.Allowances, Valid: len(used.Allowances) > 0}
		if err := tx.SetPayer(ctx, b.meter.Payer().ID, false, allowances); err != nil {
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
	control  *control.Turn
	claim    *store.Claim
	audience *audience.Audience
	journal  *journal.Journal
	// endWait is nil unless the turn is waiting.
	endWait func()
}

func (t *routedTurn) SetWaiting(waiting bool) {
	var what string
	if waiting {
		what = "the provider"
		t.endWait = t.control.Waits.Begin()
	} else {
		t.endWait()
		t.endWait = nil
	}
	t.check(t.journal.SetWaiting(t.control.Context(), what))
}

func (t *routedTurn) Announce(line string) {
	t.check(t.claim.Write(t.control.Context(), func(ctx context.Context, tx store.Owned) error {
		_, err := t.audience.Record(ctx, tx, event.Notice{Text: line})
		return err
	}))
}

func (t *routedTurn) Fail(payer login.Payer, cause fault.Cause) {
	t.control.End(ending.AgentFailure(payer, cause))
}

func (t *routedTurn) check(err error) {
	if err != nil && !t.control.IsEnding() {
		t.control.Crash(err)
	}
}

// meteredTurn implements meter.Turn.
type meteredTurn struct {
	control *control.Turn
	router  *outage.Router
	journal *journal.Journal
}

func (m meteredTurn) End(how event.TurnEnded) { m.control.End(ending.Ending(how)) }
func (m meteredTurn) Payer() login.Payer      { return m.router.Payer() }
func (m meteredTurn) Crash(err error)         { m.control.Crash(err) }
func (m meteredTurn) Ending() bool            { return m.control.IsEnding() }

func (m meteredTurn) MarkReached(ctx context.Context) error { return m.journal.MarkReached(ctx) }
