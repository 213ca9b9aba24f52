package ops

import (
	"context"
	"time"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

// stopFor bounds the wait for a stop to take effect. An agent that will not stop is killed well within it.
const stopFor = 20 * time.Second

// Stop ends a conversation's running turn, on any surface, and waits until it has ended.
func (s *Service) Stop(ctx context.Context, by Caller, id chat.ConversationID) (resource.Stopped, error) {
	if err := s.mayStop(ctx, by, id); err != nil {
		return resource.Stopped{}, err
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
		return resource.Stopped{}, err
	}
	return s.awaitStop(ctx, id, m.ID, after)
}

// mayStop admits an operator, and anyone who can read the conversation and whom its agent serves.
func (s *Service) mayStop(ctx context.Context, by Caller, id chat.ConversationID) error {
	c, err := s.Access.conversation(ctx, by, resource.Write, id)
	if err != nil {
		return err
	}
	served, err := s.Accounts.Admits(ctx, s.Store.Queries, s.Agents.Get()[c.Agent].Allow, by.Person, chat.API)
	if err != nil {
		return err
	}
	reads, err := s.Access.mayRead(ctx, by, c)
	if err != nil {
		return err
	}
	if served && reads {
		return nil
	}
	return by.may(resource.Operate)
}

// awaitStop reads the log after an event, until the request to stop has a reply or the turn ends.
func (s *Service) awaitStop(
	ctx context.Context, id chat.ConversationID, request chat.MessageID, after int64,
) (resource.Stopped, error) {
	ctx, cancel := context.WithTimeout(ctx, stopFor)
	defer cancel()
	stream := s.stream(id, after)
	defer stream.Close()
	for {
		events, err := stream.Next(ctx)
		if ctx.Err() != nil {
			return resource.Stopped{}, refuse(Conflict, "the stop is stored, and has not taken effect yet")
		}
		if err != nil {
			return resource.Stopped{}, err
		}
		for _, e := range events {
			if reply, ok := e.Body.(event.Reply); ok && reply.To == request {
				return resource.Stopped{Stopped: reply.Done}, nil
			}
			if _, ok := e.Body.(event.TurnEnded); ok {
				return resource.Stopped{Stopped: true}, nil
			}
		}
	}
}

// StopAnswer is a press of the stop button under an answer.
func (s *Service) StopAnswer(ctx context.Context, by Caller, id, post string) error {
	p, app, err := s.Rooms.agentPost(ctx, by, id, post)
	if err != nil {
		return err
	}
	c, err := s.Store.FindConversation(ctx, store.FindConversationParams{
		Surface: chat.Rooms,
		Channel: p.RoomID,
		Thread:  p.Thread,
		Agent:   app.Agent,
	})
	if store.NotFound(err) {
		return refuse(Conflict, "that answer belongs to a run that is stopped from its own page, under Threads")
	}
	if err != nil {
		return err
	}
	_, err = s.Stop(ctx, by, c.ID)
	return err
}
