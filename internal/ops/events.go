package ops

import (
	"context"

	"parley/internal/chat"
	"parley/internal/event"
	"parley/internal/store"
)

// maxBatch bounds what a stream holds while it replays a long log.
const maxBatch = 256

// Stream reads a conversation's log as it grows, with no gap and no repeat.
type Stream struct {
	// Close frees the stream.
	Close func()

	store *store.Store
	id    chat.ConversationID
	after int64
	grown <-chan struct{}
}

// Events opens a stream of the events after the given number.
func (s *Service) Events(ctx context.Context, id chat.ConversationID, after int64) (*Stream, error) {
	if err := s.readable(ctx, id); err != nil {
		return nil, err
	}
	return s.stream(id, after), nil
}

func (s *Service) readable(ctx context.Context, id chat.ConversationID) error {
	c, err := s.conversation(ctx, id)
	if c.Private {
		return refuse(Forbidden, "conversation %s is in a DM or a private channel, so only its members can read it", id)
	}
	return err
}

func (s *Service) stream(id chat.ConversationID, after int64) *Stream {
	grown, stop := s.Store.Watch(id)
	return &Stream{Close: stop, store: s.Store, id: id, after: after, grown: grown}
}

// Next waits for more events. Once ctx has ended it returns what is stored, which may be nothing.
func (s *Stream) Next(ctx context.Context) ([]event.Event, error) {
	for {
		ended := ctx.Err() != nil
		var batch []event.Event
		for e, err := range s.store.Events(context.WithoutCancel(ctx), s.id, s.after) {
			if err != nil {
				return nil, err
			}
			if batch = append(batch, e); len(batch) == maxBatch {
				break
			}
		}
		if len(batch) > 0 {
			s.after = batch[len(batch)-1].Seq
			return batch, nil
		}
		if ended {
			return nil, nil
		}
		select {
		case <-s.grown:
		case <-ctx.Done():
		}
	}
}
