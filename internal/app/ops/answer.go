package ops

import (
	"context"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/store"
)

// Answer says what has become of the message in a receipt. It waits for the outcome until wait ends.
func (s *Service) Answer(ctx, wait context.Context, by Caller, r resource.Receipt) (resource.Answer, error) {
	stream, err := s.Events(ctx, by, r.ID, r.After)
	if err != nil {
		return resource.Answer{}, err
	}
	defer stream.Close()
	_, err = s.Store.GetInput(ctx, r.ID, chat.MessageID(store.Text(string(r.Message))))
	if err != nil && !store.NotFound(err) {
		return resource.Answer{}, err
	}
	// An input is pruned some days after its outcome, which the log still has.
	pruned := store.NotFound(err)
	wait, stop := context.WithCancel(wait)
	defer stop()
	if pruned {
		stop()
	}
	tracker := resource.Track(r.ID, r.Message)
	for !tracker.Over() {
		events, err := stream.Next(wait)
		if err != nil {
			return resource.Answer{}, err
		}
		if len(events) == 0 {
			break
		}
		for _, e := range events {
			tracker.Add(e)
		}
	}
	answer := tracker.Answer()
	if pruned && answer.State == resource.Waiting {
		return resource.Answer{}, refuse(NotFound, "conversation %s has no such message", r.ID)
	}
	if answer.Say == resource.SayAwaitsChildren {
		answer.Asks, err = s.childrensAsks(ctx, r.ID)
	}
	return answer, err
}

func (s *Service) childrensAsks(ctx context.Context, parent chat.ConversationID) (ids []string, _ error) {
	asks, err := s.Store.ChildrenAsks(ctx, parent)
	for _, row := range asks {
		if !row.Outcome.Valid {
			ids = append(ids, row.ID)
		}
	}
	return ids, err
}

// MayWait refuses a caller who could send a message, but not read its answer.
func (c Caller) MayWait() error { return c.may(resource.Read) }
