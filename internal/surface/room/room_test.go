package room

import (
	"context"
	"path/filepath"
	"testing"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/lib/live"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/test/surfacetest"
)

// world posts as the console does. A post that cannot be stored is sent again by its browser.
type world struct {
	App
	t    *testing.T
	sink surface.Sink
	last store.RoomPost
}

func (w *world) Surface() surface.Surface { return w }

func (w *world) Run(ctx context.Context, sink surface.Sink) error {
	w.sink = sink
	return w.App.Run(ctx, sink)
}

func (w *world) post(p store.RoomPost) {
	w.last = p
	for range 2 {
		err := w.Store.Write(w.t.Context(), func(ctx context.Context, tx *store.Tx) error { return w.store(ctx, tx, p) })
		if err == nil {
			return
		}
	}
	w.t.Fatal("it could not be posted")
}

// store adds a post, and its room if that is new, and passes the post to the sink.
func (w *world) store(ctx context.Context, tx *store.Tx, p store.RoomPost) error {
	r, err := tx.GetRoom(ctx, p.RoomID)
	if store.NotFound(err) {
		r, err = w.Make(ctx, tx, store.Room{ID: p.RoomID, Kind: store.Channel})
	}
	if err != nil {
		return err
	}
	stored, _, err := w.Add(ctx, tx, p)
	if err != nil {
		return err
	}
	m, err := w.Inbound(ctx, tx.Queries, r, stored)
	if err != nil {
		return err
	}
	return w.sink.Receive(ctx, m)
}

func (w *world) Mention(bot bool, text string) {
	author := chat.PersonID("user:ana")
	if bot {
		author = personOf("scout")
	}
	content := store.AsJSON(store.Said{Text: "@echo " + text})
	w.post(store.RoomPost{RoomID: NewID(), OnceKey: NewID(), Person: author, Content: content})
}

func (w *world) Reply(in chat.Thread, text string) {
	content := store.AsJSON(store.Said{Text: text})
	w.post(store.RoomPost{RoomID: in.Channel, OnceKey: NewID(), Person: "user:ana", Content: content})
}

func (w *world) Again() { w.post(w.last) }

func (w *world) Shown(in chat.Thread) (all []string) {
	query := store.RoomPostsParams{RoomID: in.Channel, Thread: in.ID, PageSize: 100}
	posts, _ := w.Page(w.t.Context(), w.Store.Queries, query)
	for _, p := range posts {
		if p.Person == personOf("echo") {
			v := p.Content.V.View
			all = append(all, v.Label+" "+surface.Plain(v))
		}
	}
	return all
}

func TestContract(t *testing.T) {
	surfacetest.Run(t, func(t *testing.T) surfacetest.World {
		db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "db"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { db.Close() })
		hub := &Hub{Store: db, Agents: live.Of(agent.Set{"echo": {ID: "echo", Handle: "echo"}})}
		return &world{t: t, App: App{Hub: hub, agent: "echo"}}
	})
}
