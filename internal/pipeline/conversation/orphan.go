package conversation

import (
	"context"

	"parley/internal/domain/event"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/store"
)

// maxRetries keeps a message that brings the server down from doing so for ever.
const maxRetries = 2

// endOrphan ends a turn that an earlier owner left running. Only a turn that cannot have had any effect runs again.
func (c *conversation) endOrphan(ctx context.Context) error {
	last, err := c.services.Store.LastTurns(ctx, c.row.ID, 1+maxRetries)
	if err != nil || len(last) == 0 || last[0].Ending != "" {
		return err
	}
	orphan, retries := last[0], 0
	for _, earlier := range last[1:] {
		if earlier.Ending != event.Retried {
			break
		}
		retries++
	}
	how := ending.Retried
	if orphan.ReachedModel || retries == maxRetries {
		how = ending.Lost
	}
	c.log.Warn("found a turn that was cut off", "turn", orphan.ID, "ending", how.Ending)
	if err := c.workspace.DropAttachments(ctx, orphan.ID); err != nil {
		c.log.Error("cannot remove a turn's attachments", "err", err)
	}
	said, err := c.services.Store.Summary(ctx, c.row.ID, orphan.ID, orphan.FirstSeq, orphan.Reader)
	if err != nil {
		return err
	}
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if words, ok := said.LastWords(); ok {
			if _, err := tx.Append(ctx, orphan.ID, words); err != nil {
				return err
			}
		}
		if how == ending.Retried {
			if err := tx.ReturnInputs(ctx, c.row.ID, orphan.ID); err != nil {
				return err
			}
		}
		return c.services.Turns.EndOrphan(ctx, tx, c.row, orphan, how)
	})
}
