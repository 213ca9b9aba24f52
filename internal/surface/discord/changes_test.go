package discord_test

import (
	"slices"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	dt "parley/test/discordtest"
	"parley/test/surfacetest"
)

// The events in this file are composed from Discord's documentation of the Gateway, not recorded.

func TestDISCORD4OnlyAnAuthorsChangeIsAnEdit(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		said := w.Say(dt.Ana, dt.Channel, "https://a.test")
		post := only(t, sink)
		unfurl := func(m dt.Message) {
			m.Embeds = []byte(`[{"type":"link","title":"A page"}]`)
			w.Dispatch("MESSAGE_UPDATE", surface.JSON(m))
		}
		unfurl(said)
		if got := sink.Take(); len(got) > 0 {
			t.Errorf("a preview is read as %+v", got)
		}

		editedAt := time.Now()
		said = w.Rewrite(said, dt.Mention+" https://a.test")
		edit := only(t, sink)
		placed := edit.Of == post.ID && edit.ID != post.ID && edit.Address == post.Address
		timed := edit.PostedAt.Equal(post.SentAt) && edit.SentAt.Equal(editedAt)
		if surfacetest.Describe(edit) != "edit root mention" || !placed || !timed {
			t.Errorf("%+v is edited as %+v", post, edit)
		}
		unfurl(said)
		if again := only(t, sink); again.ID != edit.ID {
			t.Errorf("a preview after the edit %s is a new edit, %s", edit.ID, again.ID)
		}
		w.Rewrite(said, "never mind")
		if second := only(t, sink); second.ID == edit.ID || second.Text != "never mind" {
			t.Errorf("the second edit is %+v", second)
		}

		id, err := w.app.Post(t.Context(), post.Address, "key", chat.View{Body: "draft"})
		if err != nil {
			t.Fatal(err)
		}
		sink.Take()
		err = w.app.(surface.Editor).Edit(t.Context(), post.Address, id, chat.View{Body: "final"})
		if got := sink.Take(); err != nil || len(got) > 0 {
			t.Errorf("the bot's own edit gives %+v, %v", got, err)
		}
	})
}

func TestDISCORD4EachWayToDeleteNamesThePostsThatAreGone(t *testing.T) {
	// Each is given a root and two messages in its thread, and returns those that it deletes.
	ways := map[string]func(*world, []dt.Message) (from, to int){
		"a root":   func(w *world, m []dt.Message) (int, int) { w.Delete(m[0]); return 0, 1 },
		"a reply":  func(w *world, m []dt.Message) (int, int) { w.Delete(m[1]); return 1, 2 },
		"a thread": func(w *world, m []dt.Message) (int, int) { w.DeleteThread(m[0].ID); return 0, 3 },
		"in bulk": func(w *world, m []dt.Message) (int, int) {
			w.Dispatch("MESSAGE_DELETE_BULK", surfacetest.JSON(`{"ids":[%s,%s],"channel_id":%s}`, m[1].ID, m[2].ID, m[0].ID))
			return 1, 3
		},
		"a channel": func(w *world, _ []dt.Message) (int, int) {
			w.Dispatch("CHANNEL_DELETE", surfacetest.JSON(`{"id":%s,"type":0,"guild_id":%s}`, dt.Channel, dt.Guild))
			return 0, 3
		},
	}
	for name, remove := range ways {
		listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
			w.Say(dt.Ben, dt.Voice, "elsewhere")
			root := w.Say(dt.Ana, dt.Channel, "one")
			said := []dt.Message{root, w.Say(dt.Ana, root.ID, "two"), w.Say(dt.Ben, root.ID, "three")}
			posts := sink.Take()[1:]
			from, to := remove(w, said)
			got := sink.Take()
			deletes := func(d, post chat.Inbound) bool {
				return d.Kind == chat.Deletion && d.Of == post.ID && d.ID != post.ID && d.Address == post.Address
			}
			if !slices.EqualFunc(got, posts[from:to], deletes) {
				t.Errorf("deleting %s gives %+v", name, got)
			}
		})
	}
}

func TestDISCORD4HistoryHasTheRootAsItNowIs(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		root := w.Say(dt.Ana, dt.Channel, "first")
		w.Say(dt.Ben, root.ID, "reply")
		in := sink.Take()[0].Address
		wantHistory := func(want string) {
			sink.Take()
			posts, err := w.app.(surface.HistoryReader).History(t.Context(), in, time.Time{})
			if err != nil || texts(posts) != want {
				t.Errorf("got %q, %v, want %q", texts(posts), err, want)
			}
		}
		wantHistory("first | reply")
		w.Rewrite(root, "second")
		wantHistory("second | reply")
		w.Delete(root)
		wantHistory("reply")
	})
}
