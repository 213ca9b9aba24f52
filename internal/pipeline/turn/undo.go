package turn

import (
	"cmp"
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
)

// undo takes back the last turn.
func (c *conversation) undo(ctx context.Context, in store.Input, behind bool) error {
	by := in.Message.V.Sender
	last, err := c.Store.StandingTurn(ctx, c.row.ID)
	switch {
	case c.running != nil || behind:
		return c.reply(ctx, in, store.InputTaken, "!undo works between turns. Wait for the answer, or send !stop first.")
	case store.NotFound(err):
		return c.reply(ctx, in, store.InputTaken, "There is no turn to undo here.")
	case err != nil:
		return err
	case last.Speaker.V.ID != by.ID && !in.Request().(store.UndoRequest).ByOperator:
		return c.reply(ctx, in, store.InputTaken, "Only the person who asked for the last turn, or an operator, can undo it.")
	}
	record := func(say string) func(context.Context, store.Owned) error {
		return func(ctx context.Context, tx store.Owned) error {
			_, err := tx.Append(ctx, "", event.Undone{Turn: last.ID, By: by}, event.Reply{To: in.MessageID, Text: say, Done: true})
			return cmp.Or(err, tx.UndoTurns(ctx, c.row.ID, last.FirstSeq), tx.SetInput(ctx, in.ID, store.InputTaken, ""),
				c.Outbox.Notice(ctx, tx.Tx, c.row.App, in.Message.V, say))
		}
	}
	if last.Private || !last.ReachedModel && last.Ending != event.Answered {
		err = c.claim.Write(ctx, record(sayUnchanged))
	} else {
		c.dismiss()
		c.workspace.Release()
		err = c.workspace.Undo(ctx, record(sayUndone))
	}
	switch {
	case err == nil:
		// Ids sort by time, so these came with the turn.
		return c.Files.Drop(ctx, c.row.ID, func(f store.File) bool { return f.Person != "" && f.ID > string(last.ID) })
	case ctx.Err() != nil:
		return err
	case errors.Is(err, workspace.ErrNotKept):
		return c.reply(ctx, in, store.InputTaken, "Nothing was undone: the state from before that turn is not kept. !undo goes back one turn.")
	case errors.Is(err, workspace.ErrDamaged):
		return c.reply(ctx, in, store.InputTaken, "Nothing was undone: the snapshot from before that turn is damaged.")
	}
	c.log.Error("cannot undo a turn", "err", err)
	return c.reply(ctx, in, store.InputTaken, "Nothing was undone, since the earlier snapshot could not be read. Try again.")
}
