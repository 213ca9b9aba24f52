package store_test

import (
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

func addTalk(d *db, tx *store.Tx) {
	d.must(tx.AddRoom(d.ctx, store.AddRoomParams{ID: "r", Root: "r", Surface: chat.Rooms, Channel: "r"}))
	for i, person := range []chat.PersonID{"user:ana", "user:ben", "agent:echo"} {
		id := chat.MessageID(rune('a' + i))
		d.must(tx.AddRoomPost(d.ctx, store.AddRoomPostParams{
			ID: id, RoomID: "r", Thread: "main", OnceKey: string(id), Person: person, CreatedAt: at(1),
		}))
		d.must(tx.Index(d.ctx, store.Passage{ID: string(id), Room: "r", Text: "okapi", At: at(1)}))
	}
}

func TestPOST11SearchIsFilteredAndPagedOnBoth(t *testing.T) {
	onBoth(t, func(d *db) {
		d.write(func(tx *store.Tx) error {
			addTalk(d, tx)
			d.must(tx.AddConversation(d.ctx, store.AddConversationParams{ID: "c", Surface: "slack", Agent: "echo"}))
			speaker := store.AsJSON(chat.Person{ID: "U1", Name: "Ana"})
			d.must(tx.AddTurn(d.ctx, store.AddTurnParams{ID: "t", ConversationID: "c", FirstSeq: 1, Speaker: speaker}))
			d.must(tx.Index(d.ctx, store.Passage{ID: "t", Conversation: "c", Files: []string{"okapi.png"}, At: at(5)}))
			return tx.Index(d.ctx, store.Passage{ID: "a", Room: "r", Text: "an edited okapi", At: at(1)})
		})
		find := func(q store.SearchParams) (ids []string) {
			q.Terms, q.Limit = []string{"okapi"}, 9
			for _, p := range got(d.Search(d.ctx, q))(d) {
				ids = append(ids, p.ID)
			}
			return ids
		}
		equal(d, find(store.SearchParams{}), "t", "c", "b", "a")
		first := got(d.Search(d.ctx, store.SearchParams{Terms: []string{"okapi"}, Limit: 2}))(d)
		equal(d, find(store.SearchParams{Before: first[1].Number, Room: "r"}), "b", "a")
		equal(d, find(store.SearchParams{Since: at(2), Elsewhere: true}), "t")
		equal(d, find(store.SearchParams{From: store.Author{Name: "ana", Person: "user:ana"}}), "t", "a")
		equal(d, find(store.SearchParams{From: store.Author{Name: "echo", Person: "agent:echo", Agent: "echo"}}), "t", "c")
		equal(d, find(store.SearchParams{From: store.Author{Name: "a_a", Person: "user:a_a"}}))
	})
}

func TestPOST5UnreadIsCountedByThreadOnBoth(t *testing.T) {
	onBoth(t, func(d *db) {
		unread := func(change func(*store.Tx) error) []int64 {
			d.write(change)
			threads := got(d.UnreadThreads(d.ctx, "r", "ana"))(d)
			return []int64{got(d.ReadableRooms(d.ctx, "ana"))(d)[0].Unread, int64(len(threads))}
		}
		equal(d, unread(func(tx *store.Tx) error {
			addTalk(d, tx)
			got(tx.ReviseRoom(d.ctx, "r", 3))(d)
			for _, root := range []chat.MessageID{"a", "a", "a", "b"} {
				d.must(tx.CountReply(d.ctx, root, 1))
			}
			d.must(tx.CountOwnPost(d.ctx, "r", "ana"))
			return tx.CountOwnReply(d.ctx, "a", "ana")
		}), 5, 2)
		equal(d, unread(func(tx *store.Tx) error { return tx.SetSeen(d.ctx, "r", "ana", 3) }), 3, 2)
		equal(d, unread(func(tx *store.Tx) error { return tx.SetThreadSeen(d.ctx, "a", "ana", 3) }), 1, 1)
		equal(d, unread(func(tx *store.Tx) error { return tx.SetAllThreadsSeen(d.ctx, "r", "ana") }), 0, 0)

		d.write(func(tx *store.Tx) error { return tx.Disown(d.ctx, "ana") })
		disowned := func(id chat.MessageID) bool { return got(d.GetRoomPost(d.ctx, "r", id))(d).Disowned }
		equal(d, []bool{disowned("a"), disowned("b")}, true, false)
	})
}
