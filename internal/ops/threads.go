package ops

import (
	"cmp"
	"context"
	"time"

	"parley/internal/chat"
	"parley/internal/store"
)

// Thread is a line in the list of conversations.
type Thread struct {
	ID      chat.ConversationID `json:"id"`
	Surface chat.Surface        `json:"surface"`
	Place   string              `json:"place,omitempty"`
	Agent   string              `json:"agent"`
	Turn    string              `json:"turn,omitempty" doc:"The latest turn: running, or how it ended."`
	Speaker string              `json:"speaker,omitempty" doc:"Who started that turn."`
	Started time.Time           `json:"started"`
	Updated time.Time           `json:"updated"`
}

// Page is part of that list.
type Page struct {
	Threads []Thread            `json:"threads" nullable:"false"`
	Next    chat.ConversationID `json:"next,omitempty" doc:"Pass it as after for the next page."`
}

// Listing chooses a page.
type Listing struct {
	Since time.Time
	Limit int32
	// After is the last conversation of the page before.
	After chat.ConversationID
}

// Threads lists the conversations started in a period, newest first. Private ones are left out.
func (s *Service) Threads(ctx context.Context, l Listing) (Page, error) {
	query := store.ListConversationsParams{
		Since: store.At(l.Since), Before: store.At(time.Now().AddDate(1, 0, 0)), PageSize: l.Limit + 1,
	}
	if l.After != "" {
		last, err := s.conversation(ctx, l.After)
		if err != nil {
			return Page{}, err
		}
		query.Before, query.BeforeID = last.CreatedAt, last.ID
	}
	rows, err := s.Store.ListConversations(ctx, query)
	if err != nil {
		return Page{}, err
	}

	page := Page{Threads: []Thread{}}
	if len(rows) > int(l.Limit) {
		rows = rows[:l.Limit]
		page.Next = rows[len(rows)-1].Conversation.ID
	}
	for _, row := range rows {
		c := row.Conversation
		t := Thread{
			ID: c.ID, Surface: c.Surface, Place: c.Place, Agent: s.Agents.Handle(c.Agent),
			Started: c.CreatedAt.UTC(), Updated: c.UpdatedAt.UTC(),
		}
		if row.Speaker.Valid {
			t.Turn = cmp.Or(row.Ending, "running")
			t.Speaker = cmp.Or(row.Speaker.V.Name, string(row.Speaker.V.ID))
		}
		page.Threads = append(page.Threads, t)
	}
	return page, nil
}
