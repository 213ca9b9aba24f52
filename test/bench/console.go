package main

import (
	"context"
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

// words gives n words. A few are very common, and the rest are a long tail.
func words(random *rand.Zipf, n int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprint("word", random.Uint64())
	}
	return strings.Join(all, " ")
}

// fill stores sleeping conversations from the last 100 days, a tenth of them private, and a busy room.
func fill(dataDir string) error {
	ctx := context.Background()
	db, err := store.OpenSQLite(ctx, filepath.Join(dataDir, "parley.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	hub := room.Hub{Store: db}
	random := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 1, 50_000)
	return db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if _, err := hub.Make(ctx, tx, store.Room{ID: "busy", Kind: store.Channel, Name: "busy"}); err != nil {
			return err
		}
		for i := range manyConversations {
			s := newSample(i, random)
			if err := s.add(ctx, tx); err != nil {
				return err
			}
			if i >= roomPosts {
				continue
			}
			post := store.RoomPost{RoomID: "busy", Person: "user:you", Content: store.AsJSON(store.Said{Text: s.asked})}
			if _, _, err := hub.Add(ctx, tx, post); err != nil {
				return err
			}
		}
		return nil
	})
}

// sample is a made-up conversation of one turn.
type sample struct {
	number          int
	id              chat.ConversationID
	turn            chat.TurnID
	speaker         chat.Person
	at              time.Time
	asked, answered string
}

func newSample(i int, random *rand.Zipf) sample {
	age := time.Duration(manyConversations-i) * (100 * 24 * time.Hour / manyConversations)
	return sample{
		number:   i,
		id:       chat.ConversationID(fmt.Sprint("c", i)),
		turn:     chat.TurnID(store.NewID()),
		speaker:  chat.Person{ID: chat.PersonID(fmt.Sprint("U", i%20))},
		at:       time.Now().Add(-age),
		asked:    words(random, 12),
		answered: words(random, 40),
	}
}

func (s sample) events() []event.Body {
	events := []event.Body{event.TurnStarted{Speaker: s.speaker}, event.Message{Sender: s.speaker, Text: s.asked}}
	for call := range (eventsEach - 4) / 2 {
		id := fmt.Sprint(call)
		events = append(events, event.ToolStarted{ID: id, Name: event.Shell}, event.ToolEnded{ID: id, Output: s.asked})
	}
	return append(events, event.Text{Text: s.answered}, event.TurnEnded{Ending: event.Answered})
}

// add stores the conversation with its turn, its search entry, its cost and an audit entry.
func (s sample) add(ctx context.Context, tx *store.Tx) error {
	at := store.At(s.at)
	conversation := store.AddConversationParams{
		ID:      s.id,
		Surface: "slack",
		Channel: fmt.Sprint("C", s.number%50),
		Thread:  string(s.id),
		Agent:   "echo",
		App:     "slack/echo",
		Private: s.number%10 == 0,
		Now:     at,
	}
	if err := tx.AddConversation(ctx, conversation); err != nil {
		return err
	}
	if err := s.addTurn(ctx, tx); err != nil {
		return err
	}
	passage := store.Passage{ID: string(s.turn), Conversation: s.id, Text: s.asked + "\n" + s.answered, At: at}
	if err := tx.Index(ctx, passage); err != nil {
		return err
	}
	speaker := s.speaker.ID.On("slack")
	call := store.Call{ConversationID: s.id, Agent: "echo", Speaker: speaker, Tokens: 1000, Micros: 5000, CreatedAt: at}
	if err := tx.AddCall(ctx, call); err != nil {
		return err
	}
	return tx.Audit(ctx, "someone", store.Decided, string(s.id), "approved")
}

func (s sample) addTurn(ctx context.Context, tx *store.Tx) error {
	at := store.At(s.at)
	speaker := store.AsJSON(s.speaker)
	turn := store.AddTurnParams{ID: s.turn, ConversationID: s.id, FirstSeq: 1, Speaker: speaker, StartedAt: at}
	if err := tx.AddTurn(ctx, turn); err != nil {
		return err
	}
	owned := store.Owned{Tx: tx, ID: s.id}
	if _, err := owned.Append(ctx, s.turn, s.events()...); err != nil {
		return err
	}
	if err := tx.EndTurn(ctx, s.turn, event.Answered, at); err != nil {
		return err
	}
	_, err := tx.SetSearchable(ctx, s.turn)
	return err
}

// pages times the console's lists and searches in a large installation.
func pages(binary, dir string) error {
	b, done, err := install(binary, dir, setUp{top: "users: {you: {role: owner}}"})
	if err != nil {
		return err
	}
	defer done()
	data := filepath.Join(dir, "data")
	if err := os.Mkdir(data, 0o700); err != nil {
		return err
	}
	if err := fill(data); err != nil {
		return err
	}
	if err := b.server.Start(); err != nil {
		return err
	}
	b.memory("Idle, with 100,000 conversations")
	link, err := b.server.Invitation("you")
	if err != nil {
		return err
	}
	you, err := servertest.SignIn(link, "", nil)
	if err != nil {
		return err
	}
	for _, path := range []string{
		"/threads", "/threads?days=365&after=c501", "/threads/c501", "/rooms/busy", "/approvals",
		"/agents", "/channels", "/people", "/access", "/logins", "/spend?days=365", "/audit",
		"/search?q=word0", "/search?q=word49000", "/search?q=word0+word1+word40000", "/search?q=word300+word301",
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
