package conversation

import (
	"context"
	"errors"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/visit"
	"parley/internal/store"
)

// errErased ends the loop of a conversation that is gone.
var errErased = errors.New("the conversation has been erased")

const sayErased = "This conversation was erased before that message had its turn. Send it again to begin a new one."

// erase returns errErased when it has worked. It removes the rows last, so that after a failure the request is still
// there.
func (c *conversation) erase(ctx context.Context) error {
	c.visitors.gate.Bar(visit.ErrErased)
	c.errand.cutShort()
	c.endTurn(ending.Erased)
	c.leave(ctx)
	if err := c.workspace.Erase(ctx); err != nil {
		return fmt.Errorf("erase its working tree: %w", err)
	}
	if err := c.services.Files.Drop(ctx, c.row.ID, func(store.File) bool { return true }); err != nil {
		return fmt.Errorf("erase its attachments: %w", err)
	}
	if err := c.claim.Write(ctx, c.eraseRows); err != nil {
		return err
	}
	c.log.Info("conversation erased")
	if err := c.services.Store.Scrub(ctx); err != nil {
		return err
	}
	return errErased
}

func (c *conversation) eraseRows(ctx context.Context, tx store.Owned) error {
	open, err := tx.OpenInputs(ctx, c.row.ID)
	if err != nil {
		return err
	}
	var by chat.Person
	for _, in := range open {
		switch in.Kind {
		case store.InputErase:
			by = in.Message.V.Sender
		case store.InputMessage:
			if in.Message.V.IsFollowUp() {
				// Nobody is there to send it again.
				continue
			}
			if err := c.services.Outbox.Notice(ctx, tx.Tx, c.row.App, in.Message.V, sayErased); err != nil {
				return err
			}
		}
	}
	if err := tx.Audit(ctx, by.Shown(), store.Erased, string(c.row.ID), ""); err != nil {
		return err
	}
	if err := c.services.Children.Erase(ctx, tx, by); err != nil {
		return err
	}
	if err := tx.ClearCopies(ctx, c.row.ID); err != nil {
		return err
	}
	return tx.DeleteConversation(ctx, c.row.ID)
}
