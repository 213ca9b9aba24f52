package room

import (
	"cmp"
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
	for range 2 {
		err := w.Store.Write(w.t.Context(), func(ctx context.Context, tx *store.Tx) (err error) {
			r, _ := tx.GetRoom(ctx, p.RoomID)
			if r.ID == "" {
				r, err = w.Make(ctx, tx, store.Room{ID: p.RoomID, Kind: store.Channel})
			}
			stored, _, addErr := w.Add(ctx, tx, p)
			m, readErr := w.Inbound(ctx, tx.Queries, r, stored)
			return cmp.Or(err, addErr, readErr, w.sink.Receive(ctx, m))
		})
		if w.last = p; err == nil {
			return
		}
	}
	w.t.Fatal("it could not be posted")
}

func (w *world) Mention(bot bool, text string) {
	author := map[bool]chat.PersonID{true: personOf("scout"), false: "user:ana"}[bot]
	w.post(store.RoomPost{RoomID: NewID(), OnceKey: NewID(), Person: author, Content: store.AsJSON(store.Said{Text: "@echo " + text})})
}

func (w *world) Reply(in chat.Thread, text string) {
	w.post(store.RoomPost{RoomID: in.Channel, OnceKey: NewID(), Person: "user:ana", Content: store.AsJSON(store.Said{Text: text})})
}

func (w *world) Again() { w.post(w.last) }

func (w *world) Shown(in chat.Thread) (all []string) {
	posts, _ := w.Page(w.t.Context(), w.Store.Queries, store.RoomPostsParams{RoomID: in.Channel, Thread: in.ID, PageSize: 100})
	for _, p := range posts {
		if v := p.Content.V.View; p.Person == personOf("echo") {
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
		return &world{t: t, App: App{&Hub{Store: db, Agents: live.Of(agent.Set{"echo": {ID: "echo", Handle: "echo"}})}, "echo"}}
	})
}
