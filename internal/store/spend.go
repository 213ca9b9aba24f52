package store

import (
	"context"
	"time"
)

// Day numbers the day of t, in UTC.
func Day(t time.Time) int64 { return t.Unix() / (24 * 60 * 60) }

// AddCall records a model call.
func (tx *Tx) AddCall(ctx context.Context, c Call) error {
	if err := tx.addCall(ctx, addCallParams(c)); err != nil {
		return err
	}
	return tx.addSpend(ctx, addSpendParams{
		Day: Day(c.CreatedAt.Time), Agent: c.Agent, Speaker: c.Speaker, Tokens: c.Tokens, Micros: c.Micros,
	})
}

// Call is one model call. An election's has no conversation and no turn.
type Call addCallParams
