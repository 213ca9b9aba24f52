package turn

import (
	"context"

	"parley/internal/domain/event"
	"parley/internal/runtime"
	"parley/internal/store"
)

// meteredTurn implements meter.Turn.
type meteredTurn struct{ t *turn }

func (m meteredTurn) End(how event.TurnEnded)  { m.t.end(ending(how)) }
func (m meteredTurn) Fail(cause runtime.Cause) { m.t.end(m.t.wordFailure(cause)) }
func (m meteredTurn) Crash(err error)          { m.t.crashed(err) }
func (m meteredTurn) Ending() bool             { return m.t.ending() }

func (m meteredTurn) MarkReached(ctx context.Context) error { return m.t.journal.MarkReached(ctx) }

func (t *turn) used() (u event.Usage, called bool) {
	if t.meter != nil {
		u = t.meter.Usage(t.contextSize)
	}
	return u, u.Total() > 0
}

// notePayer keeps what the turn found out about its login.
func (t *turn) notePayer(ctx context.Context, tx store.Owned, how ending) error {
	u, called := t.used()
	broken := how == t.wordFailure(runtime.Login)
	if !broken && !called {
		return nil
	}
	return tx.SetPayer(ctx, t.payer.ID, broken, store.Allowances{V: u.Allowances, Valid: len(u.Allowances) > 0})
}
