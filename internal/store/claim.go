package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// ErrFenced means that the conversation has a newer owner, so nothing was written.
var ErrFenced = errors.New("the conversation has a newer owner")

// Claim is the right to write to one conversation, until someone else claims it.
type Claim struct {
	store *Store
	id    chat.ConversationID
	epoch int64
}

// Claim takes over a conversation for a node, and returns the conversation's row.
// A conversation that another node owns is not found.
func (s *Store) Claim(ctx context.Context, id chat.ConversationID, node string) (*Claim, Conversation, error) {
	var c Conversation
	err := s.Write(ctx, func(ctx context.Context, tx *Tx) (err error) {
		c, err = tx.raiseEpoch(ctx, id, node)
		return err
	})
	if err != nil {
		return nil, c, fmt.Errorf("claim conversation %s: %w", id, err)
	}
	return &Claim{store: s, id: id, epoch: c.Epoch}, c, nil
}

// Owned is a transaction of a conversation's owner.
type Owned struct {
	*Tx
	ID chat.ConversationID
}

// Write is Store.Write under the claim's epoch. Its first statement also locks the conversation's row.
func (c *Claim) Write(ctx context.Context, f func(context.Context, Owned) error) error {
	return c.write(ctx, f, func(ctx context.Context, tx *Tx) (int64, error) {
		return tx.touchConversation(ctx, c.id, c.epoch, Now())
	})
}

// WriteUpkeep is Write for upkeep, which does not count as the conversation's last update.
func (c *Claim) WriteUpkeep(ctx context.Context, f func(context.Context, Owned) error) error {
	return c.write(ctx, f, func(ctx context.Context, tx *Tx) (int64, error) {
		return tx.lockAtEpoch(ctx, c.id, c.epoch)
	})
}

// rowLock locks a conversation's row if the epoch is still the claim's, and returns how many rows it locked.
type rowLock func(context.Context, *Tx) (int64, error)

func (c *Claim) write(ctx context.Context, f func(context.Context, Owned) error, lock rowLock) error {
	return c.store.Write(ctx, func(ctx context.Context, tx *Tx) error {
		locked, err := lock(ctx, tx)
		if err != nil {
			return err
		}
		if locked == 0 {
			return ErrFenced
		}
		c.store.NotifyWatchers(tx, c.id)
		return f(ctx, Owned{Tx: tx, ID: c.id})
	})
}

// Append adds events to the conversation's log, and returns the number of the last.
func (o Owned) Append(ctx context.Context, turn chat.TurnID, bodies ...event.Body) (seq int64, err error) {
	for _, body := range bodies {
		data, err := json.Marshal(body)
		if err != nil {
			return 0, err
		}
		seq, err = o.addEvent(ctx, addEventParams{
			ConversationID: o.ID, TurnID: turn, Kind: body.Kind(), Body: string(data), CreatedAt: Now(),
		})
		if err != nil {
			return 0, fmt.Errorf("append %s event: %w", body.Kind(), err)
		}
	}
	return seq, nil
}

// AppendResult adds a command's result to the log. A private one is for the command's sender alone.
func (o Owned) AppendResult(ctx context.Context, in Input, result string) error {
	reply := event.Reply{To: in.MessageID, Text: result, Done: true}
	if in.Kind == InputPrivateResult {
		m := in.Message.V
		return o.AppendFor(ctx, m.Sender.ID.On(m.Thread.Surface), reply)
	}
	_, err := o.Append(ctx, "", reply)
	return err
}

// NoticeOnce adds a notice to a turn, unless the thread has had one on that topic. It reports whether it did.
func (o Owned) NoticeOnce(ctx context.Context, turn chat.TurnID, topic, text string) (bool, error) {
	added, err := o.Tell(ctx, o.ID, topic)
	if err != nil || added == 0 {
		return false, err
	}
	_, err = o.Append(ctx, turn, event.Notice{Text: text})
	return true, err
}

// Hold keeps what a turn adds from now on to one reader. A private turn is held for good, with its earlier events.
func (o Owned) Hold(ctx context.Context, turn chat.TurnID, reader chat.Identity, private bool) error {
	if _, err := o.Append(ctx, turn, event.Held{Personal: private}); err != nil {
		return err
	}
	if err := o.holdTurn(ctx, turn, reader, private); err != nil {
		return err
	}
	if !private {
		return nil
	}
	if err := o.ClearTitle(ctx, o.ID); err != nil {
		return err
	}
	return o.setEventsReader(ctx, reader, o.ID, turn)
}

// Release lets everyone read a held turn that is not private, except for what the turn asked its speaker.
func (o Owned) Release(ctx context.Context, turn chat.TurnID) error {
	released, err := o.releaseTurn(ctx, turn)
	if err != nil || released == 0 {
		return err
	}
	return o.releaseEvents(ctx, o.ID, turn)
}

// GiveUpDamaged lets the conversation go on without its damaged snapshots, and reports whether it had any.
func (o Owned) GiveUpDamaged(ctx context.Context) (bool, error) {
	if err := o.keepDamagedObjects(ctx, o.ID); err != nil {
		return false, err
	}
	n, err := o.deleteDamaged(ctx, o.ID)
	return n > 0, err
}
