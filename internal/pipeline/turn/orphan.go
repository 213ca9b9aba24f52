package turn

import (
	"context"

	"parley/internal/domain/event"
	"parley/internal/lib/metrics"
	"parley/internal/store"
)

// maxRetries keeps a message that brings the server down from doing so for ever.
const maxRetries = 2

// closeOrphan ends a turn that an earlier owner left running. Only one that cannot have had any effect runs again.
func (c *conversation) closeOrphan(ctx context.Context) error {
	last, err := c.Store.LastTurns(ctx, c.row.ID, 1+maxRetries)
	if err != nil || len(last) == 0 || last[0].Ending != "" {
		return err
	}
	orphan, retries := last[0], 0
	for _, t := range last[1:] {
		if t.Ending != event.Retried {
			break
		}
		retries++
	}
	how := endRetried
	if orphan.ReachedModel || retries == maxRetries {
		how = endLost
	}
	c.log.Warn("found a turn that was cut off", "turn", orphan.ID, "ending", how.Ending)
	c.clearFiles(orphan.ID)
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if how == endRetried {
			if err := tx.ReturnInputs(ctx, c.row.ID, orphan.ID); err != nil {
				return err
			}
		}
		c.countEnding(tx, how)
		return c.Outlets.End(ctx, tx, orphan.ID, event.TurnEnded(how))
	})
}

func (c *conversation) countEnding(tx store.Owned, how ending) {
	tx.After(metrics.Turns.WithLabelValues(string(c.row.Agent), string(how.Ending)).Inc)
}
