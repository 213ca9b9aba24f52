package schedule

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
)

// StopRunsBeside passes a thread's stop on to the runs that post there, and reports whether there were any.
func (s *Service) StopRunsBeside(
	ctx context.Context, claim *store.Claim, c store.Conversation, stop chat.Inbound,
) (bool, error) {
	open, err := s.Store.OpenScheduleRuns(ctx)
	if err != nil {
		return false, err
	}
	var running []chat.ConversationID
	for _, run := range open {
		its, err := s.Store.GetConversation(ctx, run.ConversationID)
		if err != nil && !store.NotFound(err) {
			return false, err
		}
		if !followup.RunsBeside(its, c) || stop.Late && stop.SentAt.Before(run.DueAt.Time) {
			continue
		}
		if run, err = progress(ctx, s.Store.Queries, run); err != nil {
			return false, err
		}
		if run.Outcome == store.RunOpen {
			running = append(running, its.ID)
		}
	}
	if len(running) == 0 {
		return false, nil
	}
	return true, claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return followup.PassOn(ctx, tx.Tx, s.Inbox, running, store.StopRequest{}, stop.Sender)
	})
}
