package schedule

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
)

// tell gives the thread of m a line by Parley. A conversation without a thread gets it in its log, if it still exists.
func (s *Service) tell(
	ctx context.Context, tx *store.Tx, app chat.AppID, id chat.ConversationID, m chat.Inbound, text string,
) error {
	if m.Thread.Surface != chat.API {
		return s.Outbox.Notice(ctx, tx, app, m, text)
	}
	_, err := tx.GetConversation(ctx, id)
	if store.NotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	m.ID, m.Sender, m.Text = chat.MessageID(store.NewID()), chat.Platform, ""
	return s.submit(ctx, tx, id, store.ResultRequest{Text: text}, m)
}

func (s *Service) submit(
	ctx context.Context, tx *store.Tx, id chat.ConversationID, request store.Request, m chat.Inbound,
) (err error) {
	if m.SentAt, err = tx.NextMoment(ctx, id); err != nil {
		return err
	}
	input := store.NewInput{Conversation: id, Request: request, Message: m, Reason: route.FollowedUp}
	return s.Inbox.Submit(ctx, tx, input)
}
