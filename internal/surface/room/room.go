// Package room is the surface that Parley has of its own: the console's channels, DMs and huddles.
package room

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/lib/live"
	"parley/internal/people/account"
	"parley/internal/pipeline/files"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	// MainLine is the id of the thread that a room's top-level posts make up.
	MainLine = "main"
	// Everyone is the mention that addresses the roster.
	Everyone = "channel"
	// maxEveryone is how many agents that mention reaches.
	maxEveryone = 8
	// MaxText is the most bytes in a post.
	MaxText = 64 << 10
	// Listing is watched for changes to the list of rooms, and to what is unread in them.
	Listing chat.ConversationID = "rooms"
)

// Topic is watched for changes to one room.
func Topic(id string) chat.ConversationID { return chat.ConversationID("room " + id) }

// AppID names an agent's presence in the rooms.
func AppID(a chat.AgentID) chat.AppID { return chat.AppID(string(chat.Rooms) + "/" + string(a)) }

const agentPrefix = "agent:"

func personOf(a chat.AgentID) chat.PersonID { return chat.PersonID(agentPrefix + a) }

// AgentOf returns false for anyone but an agent.
func AgentOf(p chat.PersonID) (chat.AgentID, bool) {
	id, ok := strings.CutPrefix(string(p), agentPrefix)
	return chat.AgentID(id), ok
}

// Hub holds every room.
type Hub struct {
	Store    *store.Store
	Agents   *live.Value[agent.Set]
	Accounts account.Registry
	Files    *files.Manager
	// URL is the console's.
	URL string
}

// Person names the author of a post.
func (h *Hub) Person(id chat.PersonID) chat.Person {
	if a, ok := AgentOf(id); ok {
		return chat.Person{ID: id, Name: h.Agents.Get().Handle(a), Bot: true}
	}
	return account.Account{Name: account.NameOf(id)}.Person()
}

// Add stores a post, unless the room has one with its key. It reports whether it did.
func (h *Hub) Add(ctx context.Context, tx *store.Tx, p store.RoomPost) (_ store.RoomPost, added bool, err error) {
	if earlier, err := tx.FindRoomPost(ctx, p.RoomID, p.OnceKey); !store.NotFound(err) {
		return earlier, false, err
	}
	p.Thread = cmp.Or(p.Thread, MainLine)
	var addsToMain int64
	if p.Audience == "" && p.Thread == MainLine {
		addsToMain = 1
	}
	if p.Revision, err = tx.ReviseRoom(ctx, p.RoomID, addsToMain); err != nil {
		return p, false, err
	}
	p.ID = chat.MessageID(store.NewID())
	if p.CreatedAt, err = h.nextTime(ctx, tx, p); err != nil {
		return p, false, err
	}
	if p.Thread != MainLine && p.Audience == "" {
		if err := tx.CountReply(ctx, chat.MessageID(p.Thread), p.Revision); err != nil {
			return p, false, err
		}
	}
	if err := countOwn(ctx, tx, p); err != nil {
		return p, false, err
	}
	h.Store.NotifyWatchers(tx, Listing)
	if err := h.changed(ctx, tx, p); err != nil {
		return p, false, err
	}
	err = tx.AddRoomPost(ctx, store.AddRoomPostParams{
		ID: p.ID, RoomID: p.RoomID, Thread: p.Thread, OnceKey: store.Text(cmp.Or(p.OnceKey, string(p.ID))),
		Person: p.Person, Content: p.Content, Audience: p.Audience, Revision: p.Revision, CreatedAt: p.CreatedAt,
	})
	return p, err == nil, err
}

// countOwn keeps a person's post from being unread for them, and leaves unread whatever else was.
func countOwn(ctx context.Context, tx *store.Tx, p store.RoomPost) error {
	author := account.NameOf(p.Person)
	switch {
	case author == "":
		return nil
	case p.Thread == MainLine:
		return tx.CountOwnPost(ctx, p.RoomID, author)
	}
	return tx.CountOwnReply(ctx, chat.MessageID(p.Thread), author)
}

// nextTime is the time for a new post. Times order a thread, so they must not tie, or follow a clock that is behind.
func (h *Hub) nextTime(ctx context.Context, tx *store.Tx, p store.RoomPost) (store.Time, error) {
	now := store.Now()
	query := store.RoomPostsParams{RoomID: p.RoomID, Thread: p.Thread, Account: p.Audience, PageSize: 1}
	newest, err := h.Page(ctx, tx.Queries, query)
	if err != nil {
		return now, err
	}
	if len(newest) > 0 && !now.After(newest[0].CreatedAt.Time) {
		return store.At(newest[0].CreatedAt.Add(time.Microsecond)), nil
	}
	return now, nil
}

// changed notifies the room's watchers of a post, and has search follow it.
func (h *Hub) changed(ctx context.Context, tx *store.Tx, p store.RoomPost) error {
	h.Store.NotifyWatchers(tx, Topic(p.RoomID))
	return Index(ctx, tx, p)
}

// Index makes a post searchable as it now reads, once it is public and finished.
func Index(ctx context.Context, tx *store.Tx, p store.RoomPost) error {
	said := p.Content.V
	if p.Audience != "" || said.View.Live || said.Opens != "" {
		return nil
	}
	text := said.Text + surface.Plain(said.View)
	passage := store.Passage{ID: string(p.ID), Room: p.RoomID, Text: text, At: p.CreatedAt}
	for _, f := range said.Files {
		passage.Files = append(passage.Files, f.Name)
	}
	return tx.Index(ctx, passage)
}

// Page returns the newest posts of a thread between two times, oldest first.
func (*Hub) Page(ctx context.Context, q *store.Queries, query store.RoomPostsParams) ([]store.RoomPost, error) {
	if query.Before.IsZero() {
		query.Before = store.At(time.Now().AddDate(100, 0, 0))
	}
	posts, err := q.RoomPosts(ctx, query)
	slices.Reverse(posts)
	return posts, err
}

// DM returns an account's DM with an agent, which it makes the first time.
func (h *Hub) DM(ctx context.Context, tx *store.Tx, name string, a chat.AgentID) (store.Room, error) {
	// The DM's place is made of the two names, so that there is never a second DM.
	place := name + " " + string(a)
	if r, err := tx.RoomAt(ctx, chat.Rooms, place); !store.NotFound(err) {
		return r, err
	}
	return h.Make(ctx, tx, store.Room{
		Kind: store.DM, Channel: place, Private: true,
		Creator: name, Name: string(a), Roster: store.AsJSON([]chat.AgentID{a}),
	})
}

// NewID returns an id for a room.
func NewID() string { return string(store.NewConversationID()) }

// Make stores a room. A room that has no Root is its own root, and if it is private its creator can read it.
func (h *Hub) Make(ctx context.Context, tx *store.Tx, r store.Room) (store.Room, error) {
	if r.ID == "" {
		r.ID = NewID()
	}
	if r.Root == "" && r.Private {
		if _, err := tx.AddReader(ctx, r.ID, r.Creator); err != nil {
			return r, err
		}
	}
	h.Store.NotifyWatchers(tx, Listing)
	err := tx.AddRoom(ctx, store.AddRoomParams{
		ID:          r.ID,
		Surface:     cmp.Or(r.Surface, chat.Rooms),
		Channel:     cmp.Or(r.Channel, r.ID),
		Kind:        r.Kind,
		Parent:      r.Parent,
		Root:        cmp.Or(r.Root, r.ID),
		Private:     r.Private,
		Creator:     r.Creator,
		Name:        r.Name,
		Icon:        cmp.Or(r.Icon, Icons[0]),
		Description: r.Description,
		Project:     r.Project,
		Roster:      store.AsJSON(r.Roster.V),
		ReplyMode:   cmp.Or(r.ReplyMode, route.Auto),
		Intent:      r.Intent,
		CreatedAt:   store.Now(),
	})
	if err != nil {
		return r, err
	}
	return tx.GetRoom(ctx, r.ID)
}

// Icons lists the icons that a channel can have.
var Icons = []string{"hash", "code", "bug", "rocket", "book", "flask", "shield", "chart", "bell", "heart"}

// Warn leaves a line in each of an account's DMs.
func (h *Hub) Warn(ctx context.Context, tx *store.Tx, name, text string) error {
	rooms, err := tx.ReadableRooms(ctx, name)
	if err != nil {
		return err
	}
	content := store.AsJSON(store.Said{View: chat.View{Remark: text}})
	for _, r := range rooms {
		if r.Kind != store.DM || r.Creator != name {
			continue
		}
		warning := store.RoomPost{RoomID: r.ID, Person: personOf(r.Roster.V[0]), Content: content}
		if _, _, err := h.Add(ctx, tx, warning); err != nil {
			return err
		}
	}
	return nil
}
