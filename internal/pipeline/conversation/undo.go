package conversation

import (
	"context"
	"errors"

	"parley/internal/domain/event"
	"parley/internal/store"
	"parley/internal/workspace"
)

const (
	sayUndone = "Undone: the agent's memory and working tree are as the turn before left them. " +
		"Its effects outside the sandbox, such as pushes and posts, stay."
	sayUnchanged = "Undone. That turn had changed nothing here, so the memory and the working tree are as they were."
	sayNoTurn    = "There is no turn to undo here."
	sayNotYours  = "Only the person who asked for the last turn, or an operator, can undo it."
)

// undo takes back the last turn.
func (c *conversation) undo(ctx context.Context, in store.Input) error {
	last, err := c.services.Store.StandingTurn(ctx, c.row.ID)
	switch {
	case store.NotFound(err):
		return c.replies.settle(ctx, in, store.InputTaken, sayNoTurn)
	case err != nil:
		return err
	case last.Speaker.V.ID != in.Message.V.Sender.ID && !in.Request().(store.UndoRequest).ByOperator:
		return c.replies.settle(ctx, in, store.InputTaken, sayNotYours)
	}
	if changedNothing := last.Private || !last.ReachedModel && last.Ending != event.Answered; changedNothing {
		err = c.claim.Write(ctx, c.recordUndo(in, last, sayUnchanged))
	} else {
		c.stopAgent(ctx)
		err = c.workspace.Undo(ctx, c.recordUndo(in, last, sayUndone))
	}
	if err != nil && ctx.Err() != nil {
		return err
	}
	if err != nil {
		return c.replies.settle(ctx, in, store.InputTaken, c.explainUndoFailure(err))
	}
	// Ids sort by time.
	cameWithTurn := func(f store.File) bool { return f.Person != "" && f.ID > string(last.ID) }
	return c.services.Files.Drop(ctx, c.row.ID, cameWithTurn)
}

func (c *conversation) recordUndo(in store.Input, undone store.Turn, result string) workspace.Commit {
	return func(ctx context.Context, tx store.Owned) error {
		if _, err := tx.Append(ctx, "", event.Undone{Turn: undone.ID, By: in.Message.V.Sender}); err != nil {
			return err
		}
		if _, err := c.replies.complete(ctx, tx, in, result); err != nil {
			return err
		}
		if err := tx.CancelReminderOfTurn(ctx, c.row.ID, undone.ID); err != nil {
			return err
		}
		return tx.UndoTurns(ctx, c.row.ID, undone.FirstSeq)
	}
}

func (c *conversation) explainUndoFailure(err error) string {
	switch {
	case errors.Is(err, workspace.ErrNotKept):
		return "Nothing was undone: the state from before that turn is not kept. !undo goes back one turn."
	case errors.Is(err, workspace.ErrDamaged):
		return "Nothing was undone: the snapshot from before that turn is damaged."
	default:
		c.log.Error("cannot undo a turn", "err", err)
		return "Nothing was undone, since the earlier snapshot could not be read. Try again."
	}
}
