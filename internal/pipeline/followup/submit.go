package followup

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
)

// Inbox is the way into a conversation.
type Inbox interface {
	Places
	Submit(ctx context.Context, tx *store.Tx, input store.NewInput) error
}

// Submit adds an input of Parley's own, after all that the conversation has.
func Submit(
	ctx context.Context, tx *store.Tx, in Inbox, to chat.ConversationID, request store.Request, m chat.Inbound,
) (err error) {
	if m.SentAt, err = tx.NextMoment(ctx, to); err != nil {
		return err
	}
	return in.Submit(ctx, tx, store.NewInput{Conversation: to, Request: request, Message: m, Reason: route.FollowedUp})
}

// PassOn gives other conversations a person's request. It comes as if from the API, so nothing is posted in reply.
func PassOn(
	ctx context.Context, tx *store.Tx, in Inbox, to []chat.ConversationID, request store.Request, by chat.Person,
) error {
	for _, id := range to {
		m := chat.Inbound{ID: chat.MessageID(store.NewID()), Kind: chat.Post, Sender: by}
		m.Thread = chat.Thread{Surface: chat.API, ID: string(id)}
		if err := Submit(ctx, tx, in, id, request, m); err != nil {
			return err
		}
	}
	return nil
}
