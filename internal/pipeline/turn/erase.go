package turn

import (
	"context"
	"errors"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// errErase is how the inbox tells the loop that the conversation is to go.
var errErase = errors.New("the conversation is to be erased")

const sayErased = "This conversation was erased before that message had its turn. Send it again to begin a new one."

// erase removes the rows last, so that after any failure the request is still there.
func (c *conversation) erase(ctx context.Context) error {
	c.halt(endErased)
	c.leave()
	if err := errors.Join(c.workspace.Erase(ctx), c.Files.Drop(ctx, c.row.ID, func(store.File) bool { return true })); err != nil {
		return fmt.Errorf("erase its files: %w", err)
	}
	err := c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		open, err := tx.OpenInputs(ctx, c.row.ID)
		var by chat.Person
		for _, in := range open {
			if in.Kind == store.InputErase {
				by = in.Message.V.Sender
			}
			if err == nil && in.Kind == store.InputMessage {
				err = c.Outbox.Notice(ctx, tx.Tx, c.row.App, in.Message.V, sayErased)
			}
		}
		return errors.Join(err, tx.Audit(ctx, by.Shown(), store.Erased, string(c.row.ID), ""), tx.ClearCopies(ctx, c.row.ID), tx.DeleteConversation(ctx, c.row.ID))
	})
	if err != nil {
		return err
	}
	c.log.Info("conversation erased")
	return c.Store.Scrub(ctx)
}
