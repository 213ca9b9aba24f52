package store_test

import (
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

func TestTEAMS6EachRecentThreadIsRecalledByItsNewestMessage(t *testing.T) {
	onBoth(t, func(d *db) {
		d.write(func(tx *store.Tx) error {
			for i, id := range []chat.ConversationID{"old", "new"} {
				d.must(tx.AddConversation(d.ctx, store.AddConversationParams{
					ID: id, Thread: string(id), App: "app", Now: at(int64(i)),
				}))
				for second, name := range []string{" first", " last"} {
					m := chat.Inbound{ID: chat.MessageID(string(id) + name), SentAt: at(int64(second)).Time}
					d.must(tx.AddInput(d.ctx, store.NewInput{Conversation: id, Request: store.AnswerRequest{}, Message: m}))
				}
			}
			return nil
		})
		newest := func(app chat.AppID, limit int32) (ids []chat.MessageID) {
			for _, m := range got(d.NewestMessages(d.ctx, app, limit))(d) {
				ids = append(ids, m.V.ID)
			}
			return ids
		}
		equal(d, newest("app", 5), "new last", "old last")
		equal(d, newest("app", 1), "new last")
		equal(d, newest("other", 5))
	})
}
