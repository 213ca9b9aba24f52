package store_test

import (
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

func TestREPO9RepositoriesFollowTheirTurnsIntoAForkAndGoWithTheConversation(t *testing.T) {
	onBoth(t, func(d *db) {
		d.begin("a", 0)
		d.begin("copy", 0)
		urls := func(id chat.ConversationID) (all []string) {
			for _, change := range got(d.RepoChanges(d.ctx, id))(d) {
				all = append(all, change.URL)
			}
			return all
		}
		add := func(turn chat.TurnID, url string) {
			d.write(func(tx *store.Tx) error {
				return tx.ChangeRepo(d.ctx, "a", turn, store.AddedRepo{URL: url, State: store.RepoAsked})
			})
		}
		for i, turn := range []chat.TurnID{"first", "second", "undone"} {
			d.write(func(tx *store.Tx) error {
				return tx.AddTurn(d.ctx, store.AddTurnParams{
					ID: turn, ConversationID: "a", FirstSeq: int64(i + 1), Speaker: store.AsJSON(chat.Person{}), StartedAt: at(0),
				})
			})
			add(turn, string(turn))
			d.write(func(tx *store.Tx) error { return tx.EndTurn(d.ctx, turn, event.Answered, at(0)) })
		}
		add("", "command")
		d.write(func(tx *store.Tx) error { return tx.UndoTurns(d.ctx, "a", 3) })
		equal(d, urls("a"), "first", "second", "command")

		d.write(func(tx *store.Tx) error {
			d.must(tx.ForkTurns(d.ctx, store.ForkTurnsParams{Suffix: ".f", Copy: "copy", Original: "a", LastTurn: 1}))
			return tx.ForkRepoChanges(d.ctx, store.ForkRepoChangesParams{
				Suffix: ".f", Copy: "copy", Original: "a", Until: store.Now(),
			})
		})
		d.write(func(tx *store.Tx) error { return tx.DeleteConversation(d.ctx, "a") })
		equal(d, urls("a"))
		equal(d, urls("copy"), "first", "command")
	})
}

func TestREPO5AChannelHasOneDefaultForEachAgent(t *testing.T) {
	onBoth(t, func(d *db) {
		for _, url := range []string{"old", "new"} {
			usual := store.SetChannelRepoParams{Surface: chat.Rooms, Channel: "work", Agent: "echo", URL: url}
			d.write(func(tx *store.Tx) error { return tx.SetChannelRepo(d.ctx, usual) })
		}
		d.write(func(tx *store.Tx) error { return tx.CopyChannelRepos(d.ctx, "fork", chat.Rooms, "work") })
		d.write(func(tx *store.Tx) error { return tx.DeleteChannelRepo(d.ctx, chat.Rooms, "work", "echo") })
		equal(d, []string{got(d.GetChannelRepo(d.ctx, chat.Rooms, "fork", "echo"))(d).URL}, "new")
		_, cleared := d.GetChannelRepo(d.ctx, chat.Rooms, "work", "echo")
		_, others := d.GetChannelRepo(d.ctx, chat.Rooms, "fork", "scout")
		equal(d, []bool{store.NotFound(cleared), store.NotFound(others)}, true, true)
	})
}
