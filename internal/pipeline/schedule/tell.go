package schedule

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/followup"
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
	return followup.Submit(ctx, tx, s.Inbox, id, store.ResultRequest{Text: text}, m)
}
