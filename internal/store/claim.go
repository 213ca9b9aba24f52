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

// Claim takes over a conversation for a node, and returns it as it then stands. One that another node has is not found.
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
	return c.write(ctx, f, func(ctx context.Context, tx *Tx) (int64, error) { return tx.holdConversation(ctx, c.id, c.epoch) })
}

func (c *Claim) write(ctx context.Context, f func(context.Context, Owned) error, lock func(context.Context, *Tx) (int64, error)) error {
	return c.store.Write(ctx, func(ctx context.Context, tx *Tx) error {
		held, err := lock(ctx, tx)
		if err != nil {
			return err
		}
		if held == 0 {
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

// NoticeOnce adds a notice to a turn, unless the thread has had one on that topic. It reports whether it did.
func (o Owned) NoticeOnce(ctx context.Context, turn chat.TurnID, topic, text string) (bool, error) {
	added, err := o.Tell(ctx, o.ID, topic)
	if err == nil && added > 0 {
		_, err = o.Append(ctx, turn, event.Notice{Text: text})
	}
	return added > 0, err
}

// Hold keeps what a turn adds from now on to one reader. Sealing it does that for good, and for its earlier events too.
func (o Owned) Hold(ctx context.Context, turn chat.TurnID, reader chat.Identity, seal bool) error {
	_, err := o.Append(ctx, turn, event.Held{Personal: seal})
	if err = errors.Join(err, o.holdTurn(ctx, turn, reader, seal)); seal {
		err = errors.Join(err, o.setEventsReader(ctx, reader, o.ID, turn))
	}
	return err
}

// Release lets everyone read a turn that was held and not sealed, except for what it asked its speaker.
func (o Owned) Release(ctx context.Context, turn chat.TurnID) error {
	if held, err := o.releaseTurn(ctx, turn); held == 0 {
		return err
	}
	return o.releaseEvents(ctx, o.ID, turn)
}

// GiveUpDamaged lets the conversation go on without its damaged snapshots, and reports whether it had any.
func (o Owned) GiveUpDamaged(ctx context.Context) (bool, error) {
	if err := o.spareDamaged(ctx, o.ID); err != nil {
		return false, err
	}
	n, err := o.deleteDamaged(ctx, o.ID)
	return n > 0, err
}
