package ops

import (
	"context"
	"errors"
	"time"

	"parley/internal/chat"
	"parley/internal/store"
)

// forgetFor bounds the wait for an erasure, which goes on regardless.
const forgetFor = 25 * time.Second

// Forgotten names a conversation that is gone.
type Forgotten struct {
	ID chat.ConversationID `json:"id"`
}

// Forget erases a conversation with its files, snapshots and attachments, and waits until that is done.
func (s *Service) Forget(ctx context.Context, by Caller, id chat.ConversationID) (Forgotten, error) {
	if _, err := s.conversation(ctx, by, Operate, id); err != nil {
		return Forgotten{}, err
	}
	changed, stop := s.Store.Watch(id)
	defer stop()
	err := s.erase(ctx, by.Person, id)
	for deadline := time.After(forgetFor); err == nil; {
		if _, err = s.Store.GetConversation(ctx, id); store.NotFound(err) {
			return Forgotten{id}, s.Store.Scrub(ctx)
		}
		select {
		case <-changed:
		case <-deadline:
			err = refuse(Unavailable, "the erasure is stored and goes on, but is not done yet; the server's log has any cause")
		case <-ctx.Done():
		}
	}
	return Forgotten{}, err
}

func (s *Service) erase(ctx context.Context, by chat.Person, id chat.ConversationID) error {
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return s.submit(ctx, tx, store.InputErase, message(by, id, "erase", ""))
	})
}

// ForgetIdle erases some of the conversations in which nothing has happened for that long, unless it is 0.
func (s *Service) ForgetIdle(ctx context.Context, after time.Duration) error {
	if after == 0 {
		return nil
	}
	ids, err := s.Store.IdleConversations(ctx, store.At(time.Now().Add(-after)), 200)
	for _, id := range ids {
		err = errors.Join(err, s.erase(ctx, chat.Platform, id))
	}
	return err
}
