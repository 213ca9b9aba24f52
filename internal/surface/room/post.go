package room

import (
	"context"
	"slices"
	"strings"
	"sync"

	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface"
)

// recent is how many posts back an agent still counts as being in a room.
const recent = 40

// Inbound is a post as the agents receive it.
func (h *Hub) Inbound(ctx context.Context, q *store.Queries, r store.Room, p store.RoomPost) (chat.Inbound, error) {
	said := p.Content.V
	m := chat.Inbound{
		Address: chat.Address{Thread: chat.Thread{Surface: chat.Rooms, Channel: r.ID, ID: p.Thread}},
		ID:      p.ID,
		Kind:    chat.Post,
		Sender:  h.Person(p.Person),
		SentAt:  p.CreatedAt.Time,
		Files:   said.Files,
		Main:    p.Thread == MainLine,
	}
	if m.Sender.Bot {
		m.Text = surface.Plain(said.View)
		return m, nil
	}
	m.Direct = r.Kind == store.DM
	if r.Root != r.ID {
		root, err := q.GetRoom(ctx, r.Root)
		if err != nil {
			return m, err
		}
		m.Direct = root.Kind == store.DM
	}
	if !m.Main {
		parent, err := q.GetRoomPost(ctx, r.ID, chat.MessageID(p.Thread))
		if err != nil {
			return m, err
		}
		m.RootAuthor = parent.Person
	}
	surface.ReadText(&m, said.Text, surface.AtName, h.mentionResolver(ctx, q, r))
	return m, nil
}

func (h *Hub) mentionResolver(ctx context.Context, q *store.Queries, r store.Room) surface.MentionResolver {
	accounts := sync.OnceValues(func() ([]account.Account, error) { return h.Accounts.All(ctx, q) })
	return func(mention string) ([]chat.PersonID, bool) {
		name := strings.ToLower(mention[1:])
		if name == Everyone {
			return h.everyone(r), true
		}
		if a, ok := h.Agents.Get().Named(name); ok {
			return []chat.PersonID{personOf(a.ID)}, false
		}
		all, _ := accounts() // a person who is not found is only not mentioned
		if i := slices.IndexFunc(all, func(a account.Account) bool { return strings.EqualFold(a.Name, name) }); i >= 0 {
			return []chat.PersonID{all[i].Person().ID}, false
		}
		return nil, false
	}
}

func (h *Hub) everyone(r store.Room) (all []chat.PersonID) {
	for _, id := range r.Roster.V {
		if h.Agents.Get()[id].Unavailable() == "" && len(all) < maxEveryone {
			all = append(all, personOf(id))
		}
	}
	return all
}

// Recipients lists the agents that get a post: the agents that it names, the roster, and any that have been in the
// thread.
func (h *Hub) Recipients(ctx context.Context, q *store.Queries, r store.Room, m chat.Inbound) ([]chat.AgentID, error) {
	var all []chat.AgentID
	add := func(ids ...chat.AgentID) {
		for _, id := range ids {
			if h.Agents.Get()[id].ID != "" && !slices.Contains(all, id) {
				all = append(all, id)
			}
		}
	}
	if m.Direct {
		add(r.Roster.V...)
		return all, nil
	}
	posts, err := h.Page(ctx, q, store.RoomPostsParams{RoomID: r.ID, Thread: m.Thread.ID, PageSize: recent + 1})
	if err != nil {
		return nil, err
	}
	people := append(slices.Clone(m.Mentions), m.RootAuthor)
	for _, p := range posts {
		people = append(people, p.Person)
	}
	for _, p := range people {
		if id, ok := AgentOf(p); ok {
			add(id)
		}
	}
	add(r.Roster.V...)
	threads := []string{m.Thread.ID}
	if !m.Main {
		// The post that the thread hangs from may have addressed an agent.
		threads = append(threads, MainLine)
	}
	for _, thread := range threads {
		present, err := q.AgentsIn(ctx, r.ID, thread)
		if err != nil {
			return nil, err
		}
		add(present...)
	}
	return all, nil
}
