package conversation

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/deliver"
	"parley/internal/store"
)

// replies gives Parley's own words to the senders of one conversation's inputs.
type replies struct {
	claim  *store.Claim
	outbox *deliver.Outbox
	app    chat.AppID
}

// settle moves an input to a new state, and tells its sender the text unless that is empty.
func (r replies) settle(ctx context.Context, in store.Input, state store.InputState, text string) error {
	if in.State == state && text == "" {
		return nil
	}
	return r.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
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
			return r.outbox.Decline(ctx, tx.Tx, r.app, in.Message.V, text)
		}
		return r.outbox.Notice(ctx, tx.Tx, r.app, in.Message.V, text)
	})
}

// say puts Parley's own words in the log and in the thread, and returns their event's number.
func (r replies) say(ctx context.Context, tx store.Owned, to chat.Inbound, words event.Reply) (int64, error) {
	seq, err := tx.Append(ctx, "", words)
	if err != nil {
		return 0, err
	}
	return seq, r.outbox.Notice(ctx, tx.Tx, r.app, to, words.Text)
}

// complete takes a command's input, and says its result. It returns the number of the result's event.
func (r replies) complete(ctx context.Context, tx store.Owned, in store.Input, result string) (int64, error) {
	if err := tx.SetInput(ctx, in.ID, store.InputTaken, ""); err != nil {
		return 0, err
	}
	return r.say(ctx, tx, in.Message.V, event.Reply{To: in.MessageID, Text: result, Done: true})
}

// logResult takes a command's input, and puts its result in the log alone.
func (r replies) logResult(ctx context.Context, in store.Input, result string) error {
	return r.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := tx.SetInput(ctx, in.ID, store.InputTaken, ""); err != nil {
			return err
		}
		return tx.AppendResult(ctx, in, result)
	})
}

// completeWith is complete in a transaction of its own.
func (r replies) completeWith(ctx context.Context, in store.Input, result string) error {
	return r.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		_, err := r.complete(ctx, tx, in, result)
		return err
	})
}
