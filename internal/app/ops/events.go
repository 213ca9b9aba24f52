package ops

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

// maxBatch bounds what a stream holds while it replays a long log, or waits for its reader.
const maxBatch = 64

// Stream reads a conversation's log as it grows, with no gap and no repeat.
type Stream struct {
	// Close frees the stream.
	Close func()

	store *store.Store
	id    chat.ConversationID
	after int64
	grown <-chan struct{}
	// readers are the identities whose held turns the stream shows.
	readers []chat.Identity
	// check fails once the reader may no longer read.
	check func(context.Context) error
}

// Events opens a stream of the events after the given number.
func (s *Service) Events(ctx context.Context, by Caller, id chat.ConversationID, after int64) (*Stream, error) {
	if _, err := s.Access.readable(ctx, by, id); err != nil {
		return nil, err
	}
	last, err := s.Store.LastSeq(ctx, id)
	if err != nil {
		return nil, err
	}
	if after > last {
		return nil, refuse(Conflict, "conversation %s has only %d events, so there is none to go on after", id, last)
	}
	readers, err := s.Access.identities(ctx, by)
	if err != nil {
		return nil, err
	}
	stream := s.stream(id, after)
	stream.readers = readers
	stream.check = func(ctx context.Context) error { return s.checkStillReads(ctx, by, id) }
	return stream, nil
}

// checkStillReads looks the caller's token up again, since it may have been revoked while a stream was open.
func (s *Service) checkStillReads(ctx context.Context, by Caller, id chat.ConversationID) (err error) {
	if by.token != "" {
		by, err = s.Access.Authenticate(ctx, by.token)
		if err != nil {
			return err
		}
	}
	_, err = s.Access.readable(ctx, by, id)
	return err
}

func (s *Service) stream(id chat.ConversationID, after int64) *Stream {
	grown, stop := s.Store.Watch(id)
	return &Stream{
		Close: stop,
		store: s.Store,
		id:    id,
		after: after,
		grown: grown,
		check: func(context.Context) error { return nil },
	}
}

// Next waits for more events. Once ctx has ended it returns what is stored, which may be nothing.
func (s *Stream) Next(ctx context.Context) ([]event.Event, error) {
	for {
		ended := ctx.Err() != nil
		var batch []event.Event
		for e, err := range s.store.Events(context.WithoutCancel(ctx), s.id, s.after, s.readers...) {
			if err != nil {
				return nil, err
			}
			batch = append(batch, e)
			if len(batch) == maxBatch {
				break
			}
		}
		if err := s.check(context.WithoutCancel(ctx)); err != nil {
			return nil, err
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
