package ops

import (
	"context"
	"errors"
	"fmt"

	"parley/internal/chat"
	"parley/internal/store"
	"parley/internal/trigger"
)

// Fire begins a trigger's conversation, once however often it is called.
func (s *Service) Fire(ctx context.Context, f trigger.Firing) (err error) {
	if f.Channel == "" && f.User == "" {
		_, err = s.begin(ctx, Caller{Person: chat.Trigger}, Send{Text: f.Text, Key: f.Key}, store.AddConversationParams{Agent: f.Agent, Place: chat.Trigger.Name, Once: true})
	} else {
		_, err = s.wake(ctx, s.Agents.Get()[f.Agent], Wake{Text: f.Text, User: f.User, Channel: f.Channel}, f.Key, f.At)
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Fault != Unavailable {
		return fmt.Errorf("%w, so %w", err, trigger.ErrHopeless)
	}
	return err
}
