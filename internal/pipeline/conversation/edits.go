package conversation

import (
	"context"
	"slices"

	"parley/internal/domain/route"
	"parley/internal/pipeline/phase"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/store"
)

// openInputs deals with edits and deletions, which wait for nothing, and returns the inputs that are then open.
func (c *conversation) openInputs(ctx context.Context) ([]store.Input, error) {
	open, err := c.services.Store.OpenInputs(ctx, c.row.ID)
	if err != nil {
		return nil, err
	}
	if err := c.stopIfDeleted(ctx); err != nil {
		return nil, err
	}
	isChange := func(in store.Input) bool { return in.Kind == store.InputEdit || in.IsDeleted() }
	if !slices.ContainsFunc(open, isChange) {
		return open, nil
	}
	for _, in := range open {
		if in.Kind == store.InputEdit {
			err = c.edit(ctx, in)
		} else if in.IsDeleted() {
			err = c.replies.settle(ctx, in, store.InputDeclined, "")
		}
		if err != nil {
			return nil, err
		}
	}
	open, err = c.services.Store.OpenInputs(ctx, c.row.ID)
	open = slices.DeleteFunc(open, isChange)
	if len(open) == 0 && c.phase.MayMove() {
		// Nothing waits for room any more.
		c.leave(ctx)
		c.announced = phase.None
	}
	return open, err
}

// stopIfDeleted ends the running turn if all its messages have been deleted.
func (c *conversation) stopIfDeleted(ctx context.Context) error {
	if c.turn == nil || c.turn.IsEnding() {
		return nil
	}
	stands, err := c.services.Store.HasStandingMessage(ctx, c.turn.Request().ID)
	if err == nil && !stands {
		c.turn.End(ending.Deleted)
	}
	return err
}

// edit gives an edit to its message, and to that message's turn. The edit stays open while the turn is ending, since
// the message may then go back to waiting.
func (c *conversation) edit(ctx context.Context, in store.Input) (err error) {
	var running phase.Turn
	if c.turn != nil {
		running = c.runningTurn()
		if running.Personal, err = c.turnIsPersonal(ctx); err != nil {
			return err
		}
	}
	edit := in.Message.V
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		post, err := tx.GetInput(ctx, c.row.ID, edit.Of)
		if err != nil {
			return err
		}
		reason := phase.DecideEdit(edit, post, running)
		edited := post.Message.V.WithContentOf(edit)
		edited.Public = edited.Public || edit.Public
		if reason == route.EditWhileRuns && !c.turn.Edit(edited) {
			return nil
		}
		if reason == route.EditWhileRuns || reason == route.EditWhileWaits {
			if err := tx.EditInput(ctx, post.ID, store.AsJSON(edited)); err != nil {
				return err
			}
			if err := tx.ClearTitle(ctx, post.ConversationID); err != nil {
				return err
			}
		}
		if err := tx.DeleteInput(ctx, in.ID); err != nil {
			return err
		}
		return tx.DecideMessage(ctx, store.DecideMessageParams{
			App: c.row.App, Channel: edit.Thread.Channel, MessageID: edit.ID, Reason: reason,
		})
	})
}
