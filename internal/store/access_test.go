package store_test

import (
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

// fromFormat9 opens the rows of testdata/access9.sql, as the release that had format 9 stored them.
func fromFormat9(t *testing.T, test func(*db)) {
	onBothAfter(t, func(d *db) { d.leaveFormat(9, "access9.sql") }, test)
}

func (d *db) listed(query store.ListConversationsParams) (ids []chat.ConversationID) {
	query.Before, query.PageSize = store.Now(), 9
	for _, row := range got(d.ListConversations(d.ctx, query))(d) {
		ids = append(ids, row.Conversation.ID)
	}
	return ids
}

func TestROOM7Format9sEventRunsAndTeamsChannelsBecomePrivate(t *testing.T) {
	fromFormat9(t, func(d *db) {
		equal(d, d.listed(store.ListConversationsParams{}), "tick", "slack", "fork")
		equal(d, got(d.RunSources(d.ctx))(d), "runs:earlier")
		d.write(func(tx *store.Tx) error {
			_, err := tx.AddReader(d.ctx, "runs:earlier", "mia")
			return err
		})
		equal(d, d.listed(store.ListConversationsParams{Account: "mia"}), "tick", "slack", "fork", "event")
		stranger := store.ListConversationsParams{Account: "ben", Identities: " github:1 slack:U1 "}
		equal(d, d.listed(stranger), "tick", "slack", "fork")
	})
}

func TestASK13Format9sPrivateAnswersBecomeTheirSpeakers(t *testing.T) {
	fromFormat9(t, func(d *db) {
		kinds := func(id chat.ConversationID, readers ...chat.Identity) (all []event.Kind) {
			for e, err := range d.Events(d.ctx, id, 0, readers...) {
				all = append(all, got(e, err)(d).Body.Kind())
			}
			return all
		}
		for _, id := range []chat.ConversationID{"slack", "fork"} {
			equal(d, kinds(id), "tool_ended", "withheld", "withheld", "withheld", "text", "decided")
			equal(d, kinds(id, "slack:U1"), "tool_ended", "asked", "decided", "tool_ended", "text", "decided")
		}
	})
}
