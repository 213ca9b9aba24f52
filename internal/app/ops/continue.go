package ops

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
)

// Continuable returns the turn that Continue would carry on, or "".
func (s *Service) Continuable(ctx context.Context, by Caller, id chat.ConversationID) (chat.TurnID, error) {
	c, err := s.Access.readable(ctx, by, id)
	if err != nil || c.Surface != chat.API {
		return "", err
	}
	last, err := s.Store.LastTurns(ctx, id, 1)
	if err != nil || len(last) == 0 || !last[0].Continuable() {
		return "", err
	}
	can, err := followup.CanContinue(ctx, s.Store.Queries, id, s.Agents.Get()[c.Agent], last[0].ID)
	if !can {
		return "", err
	}
	return last[0].ID, nil
}

// Continue is a press of the Continue button under a turn that was cut short.
func (s *Service) Continue(ctx context.Context, by Caller, id chat.ConversationID, turn chat.TurnID) error {
	_, err := s.Send(ctx, by, Send{To: id, Text: followup.ContinueText, continues: turn})
	return err
}

// checkContinues refuses a press of Continue that comes too late.
func (s *Service) checkContinues(ctx context.Context, tx *store.Tx, c store.Conversation, turn chat.TurnID) error {
	can, err := followup.CanContinue(ctx, tx.Queries, c.ID, s.Agents.Get()[c.Agent], turn)
	if err == nil && !can {
		return refuse(Conflict, "the conversation has moved on since that turn")
	}
	return err
}
