package ops

import (
	"context"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

// stopFor bounds the wait for a stop to take effect. An agent that will not stop is killed well within it.
const stopFor = 20 * time.Second

// Stop ends a conversation's running turn, on any surface, and waits until it has ended.
func (s *Service) Stop(ctx context.Context, by Caller, id chat.ConversationID) (Stopped, error) {
	if err := s.mayStop(ctx, by, id); err != nil {
		return Stopped{}, err
	}
	m := message(by.Person, id, chat.MessageID(store.NewID()), "")
	var after int64
	err := s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if after, err = tx.LastSeq(ctx, id); err != nil {
			return err
		}
		if m.SentAt, err = tx.NextMoment(ctx, id); err != nil {
			return err
		}
		return s.submit(ctx, tx, store.StopRequest{}, m)
	})
	if err != nil {
		return Stopped{}, err
	}
	return s.awaitStop(ctx, id, m.ID, after)
}

// mayStop admits an operator, and anyone who can read the conversation and whom its agent serves.
func (s *Service) mayStop(ctx context.Context, by Caller, id chat.ConversationID) error {
	c, err := s.conversation(ctx, by, Write, id)
	if err != nil {
		return err
	}
	served, err := s.Inbox.Accounts.Admits(ctx, s.Store.Queries, s.Agents.Get()[c.Agent].Allow, by.Person, chat.API)
	if err != nil {
		return err
	}
	reads, err := s.mayRead(ctx, by, c)
	if err != nil {
		return err
	}
	if served && reads {
		return nil
	}
	return by.may(Operate)
}

// awaitStop reads the log after an event, until the request to stop has a reply or the turn ends.
func (s *Service) awaitStop(
	ctx context.Context, id chat.ConversationID, request chat.MessageID, after int64,
) (Stopped, error) {
	ctx, cancel := context.WithTimeout(ctx, stopFor)
	defer cancel()
	stream := s.stream(id, after)
	defer stream.Close()
	for {
		events, err := stream.Next(ctx)
		if ctx.Err() != nil {
			return Stopped{}, refuse(Conflict, "the stop is stored, and has not taken effect yet")
		}
		if err != nil {
			return Stopped{}, err
		}
		for _, e := range events {
			if reply, ok := e.Body.(event.Reply); ok && reply.To == request {
				return Stopped{Stopped: reply.Done}, nil
			}
			if _, ok := e.Body.(event.TurnEnded); ok {
				return Stopped{Stopped: true}, nil
			}
		}
	}
}
