package turn

import (
	"cmp"
	"context"
	"errors"

	"parley/internal/event"
	"parley/internal/store"
	"parley/internal/worktree"
)

const sayUndone = "Undone: the agent's memory and working tree are as they were before the last turn. " +
	"Its effects outside the sandbox, such as pushes and posts, stay."

// undo takes back the last turn that had an effect, with any after it that had none.
func (c *conversation) undo(ctx context.Context, in store.Input, behind bool) error {
	by := in.Message.V.Sender
	last, err := c.Store.EffectiveTurns(ctx, c.row.ID, 1)
	switch {
	case err != nil:
		return err
	case c.running != nil || behind:
		return c.reply(ctx, in, store.InputTaken, "!undo works between turns. Wait for the answer, or send !stop first.")
	case len(last) == 0:
		return c.reply(ctx, in, store.InputTaken, "There is no turn to undo here.")
	case last[0].Speaker.V.ID != by.ID && in.Detail != store.ByOperator:
		return c.reply(ctx, in, store.InputTaken, "Only the person who asked for the last turn, or an operator, can undo it.")
	}
	c.dismiss()
	c.seat.Leave()
	err = c.tree.Undo(ctx, func(ctx context.Context, tx store.Owned) error {
		_, err := tx.Append(ctx, "", event.Undone{Turn: last[0].ID, By: by}, event.Reply{To: in.MessageID, Text: sayUndone, Done: true})
		return cmp.Or(err, tx.UndoTurns(ctx, c.row.ID, last[0].FirstSeq), tx.SetInput(ctx, in.ID, store.InputTaken, ""),
			c.Outbox.Notice(ctx, tx.Tx, c.row.App, in.Message.V, sayUndone))
	})
	switch {
	case err == nil:
		// Ids sort by time, so these came with the turn.
		return c.Files.Drop(ctx, c.row.ID, func(f store.File) bool { return f.Person != "" && f.ID > string(last[0].ID) })
	case ctx.Err() != nil:
		return err
	case errors.Is(err, worktree.ErrNotKept):
		return c.reply(ctx, in, store.InputTaken, "Nothing was undone: the state from before that turn is not kept. !undo goes back one turn.")
	case errors.Is(err, worktree.ErrDamaged):
		return c.reply(ctx, in, store.InputTaken, "Nothing was undone: the snapshot from before that turn is damaged.")
	}
	c.log.Error("cannot undo a turn", "err", err)
	return c.reply(ctx, in, store.InputTaken, "Nothing was undone, since the earlier snapshot could not be read. Try again.")
}
