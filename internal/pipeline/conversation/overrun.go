package conversation

import (
	"context"

	"parley/internal/domain/event"
	"parley/internal/store"
)

// tellOfOverrun tells the thread if its worker was killed between turns for its use of the disk.
func (c *conversation) tellOfOverrun(ctx context.Context) error {
	notice, overran := c.session.TakeOverrunNotice(ctx)
	if !overran {
		return nil
	}
	// Files may have been removed, and the slot is free.
	c.workspace.EndTurn()
	last, err := c.services.Store.LastTurns(ctx, c.row.ID, 1)
	if err != nil || len(last) == 0 {
		return err
	}
	asked, err := c.services.Store.TurnMessage(ctx, last[0].ID)
	if err != nil {
		return err
	}
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		_, err := c.replies.say(ctx, tx, asked.V, event.Reply{Text: c.services.Masker.Mask(notice)})
		return err
	})
}
