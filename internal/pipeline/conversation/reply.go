package conversation

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

// reply moves an input to a new state, and tells its sender the text unless that is empty.
func (c *conversation) reply(ctx context.Context, in store.Input, state store.InputState, text string) error {
	if in.State == state && text == "" {
		return nil
	}
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := tx.SetInput(ctx, in.ID, state, ""); err != nil || text == "" {
			return err
		}
		words := event.Reply{To: in.MessageID, Text: text, Waiting: state == store.InputWaiting}
		if _, err := tx.Append(ctx, "", words); err != nil {
			return err
		}
		if in.Message.V.IsTask() {
			// The round's message shows how the child stands.
			return nil
		}
		if state == store.InputDeclined {
			return c.services.Outbox.Decline(ctx, tx.Tx, c.row.App, in.Message.V, text)
		}
		return c.services.Outbox.Notice(ctx, tx.Tx, c.row.App, in.Message.V, text)
	})
}

// say puts Parley's own words in the log and in the thread, and returns their event's number.
func (c *conversation) say(ctx context.Context, tx store.Owned, to chat.Inbound, words event.Reply) (int64, error) {
	seq, err := tx.Append(ctx, "", words)
	if err != nil {
		return 0, err
	}
	return seq, c.services.Outbox.Notice(ctx, tx.Tx, c.row.App, to, words.Text)
}

// complete takes a command's input, and says its result. It returns the number of the result's event.
func (c *conversation) complete(ctx context.Context, tx store.Owned, in store.Input, result string) (int64, error) {
	if err := tx.SetInput(ctx, in.ID, store.InputTaken, ""); err != nil {
		return 0, err
	}
	return c.say(ctx, tx, in.Message.V, event.Reply{To: in.MessageID, Text: result, Done: true})
}

// logResult takes a command's input, and puts its result in the log alone.
func (c *conversation) logResult(ctx context.Context, in store.Input, result string) error {
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := tx.SetInput(ctx, in.ID, store.InputTaken, ""); err != nil {
			return err
		}
		reply := event.Reply{To: in.MessageID, Text: result, Done: true}
		if in.Kind == store.InputPrivateResult {
			m := in.Message.V
			return tx.AppendFor(ctx, m.Sender.ID.On(m.Thread.Surface), reply)
		}
		_, err := tx.Append(ctx, "", reply)
		return err
	})
}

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
		_, err := c.say(ctx, tx, asked.V, event.Reply{Text: c.services.Masker.Mask(notice)})
		return err
	})
}
