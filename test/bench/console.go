package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
	"parley/internal/surface/room"
	"parley/test/servertest"
)

const (
	manyConversations = 100_000
	eventsEach        = 10
	roomPosts         = 50_000
)

// words has a few that are very common, and a long tail.
func words(random *rand.Zipf, n int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprint("word", random.Uint64())
	}
	return strings.Join(all, " ")
}

// fill stores sleeping conversations from the last 100 days, a tenth of them private, and a busy room.
func fill(dataDir string) error {
	ctx, random := context.Background(), rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 1, 50_000)
	db, err := store.OpenSQLite(ctx, filepath.Join(dataDir, "parley.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	hub := room.Hub{Store: db}
	return db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := hub.Make(ctx, tx, store.Room{ID: "busy", Kind: store.Channel, Name: "busy"})
		for i := 0; err == nil && i < manyConversations; i++ {
			at := store.At(time.Now().Add(-time.Duration(manyConversations-i) * 100 * 24 * time.Hour / manyConversations))
			id, turn, speaker := chat.ConversationID(fmt.Sprint("c", i)), chat.TurnID(store.NewID()), chat.Person{ID: chat.PersonID(fmt.Sprint("U", i%20))}
			asked, answered := words(random, 12), words(random, 40)
			events := []event.Body{event.TurnStarted{Speaker: speaker}, event.Message{Sender: speaker, Text: asked}}
			for call := range (eventsEach - 4) / 2 {
				events = append(events, event.ToolStarted{ID: fmt.Sprint(call), Name: event.Shell}, event.ToolEnded{ID: fmt.Sprint(call), Output: asked})
			}
			err = errors.Join(
				tx.AddConversation(ctx, store.AddConversationParams{ID: id, Surface: "slack", Channel: fmt.Sprint("C", i%50), Thread: string(id), Agent: "echo", App: "slack/echo", Private: i%10 == 0, Now: at}),
				tx.AddTurn(ctx, store.AddTurnParams{ID: turn, ConversationID: id, FirstSeq: 1, Speaker: store.AsJSON(speaker), StartedAt: at}),
				ignoring(store.Owned{Tx: tx, ID: id}.Append(ctx, turn, append(events, event.Text{Text: answered}, event.TurnEnded{Ending: event.Answered})...)),
				tx.EndTurn(ctx, turn, event.Answered, at), ignoring(tx.SetSearchable(ctx, turn)),
				tx.Index(ctx, store.Passage{ID: string(turn), Conversation: id, Text: asked + "\n" + answered, At: at}),
				tx.AddCall(ctx, store.Call{ConversationID: id, Agent: "echo", Speaker: speaker.ID.On("slack"), Tokens: 1000, Micros: 5000, CreatedAt: at}),
				tx.Audit(ctx, "someone", store.Decided, string(id), "approved"))
			if err == nil && i < roomPosts {
				_, _, err = hub.Add(ctx, tx, store.RoomPost{RoomID: "busy", Person: "user:you", Content: store.AsJSON(store.Said{Text: asked})})
			}
		}
		return err
	})
}

func ignoring(_ int64, err error) error { return err }

// pages times the console's lists and searches in a large installation.
func pages(binary, dir string) error {
	b, done, err := install(binary, dir, setUp{top: "users: {you: {role: owner}}"})
	if err != nil {
		return err
	}
	defer done()
	data := filepath.Join(dir, "data")
	if err := errors.Join(os.Mkdir(data, 0o700), fill(data), b.server.Start(), b.memory("Idle, with 100,000 conversations")()); err != nil {
		return err
	}
	link, err := b.server.Invitation("you")
	you, signInErr := servertest.SignIn(link, "", nil)
	if err := errors.Join(err, signInErr); err != nil {
		return err
	}
	for _, path := range []string{
		"/threads", "/threads?days=365&after=c501", "/threads/c501", "/rooms/busy", "/approvals", "/agents", "/channels", "/people", "/access", "/logins",
		"/spend?days=365", "/audit", "/search?q=word0", "/search?q=word49000", "/search?q=word0+word1+word40000", "/search?q=word300+word301",
	} {
		var took []time.Duration
		for range 20 {
			began := time.Now()
			if _, err := you.Get(path); err != nil {
				return err
			}
			took = append(took, time.Since(began))
		}
		report(path, took)
	}
	return nil
}
