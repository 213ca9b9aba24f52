package ops

import (
	"cmp"
	"context"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/surface"
)

// Listing chooses a page.
type Listing struct {
	Since time.Time
	Limit int32
	// After is the last conversation of the page before.
	After chat.ConversationID
}

// Threads lists the conversations started in a period, newest first. Private ones are left out, except for the
// triggers' runs that the caller can read.
func (s *Service) Threads(ctx context.Context, by Caller, l Listing) (Page, error) {
	if err := by.may(Read); err != nil {
		return Page{}, err
	}
	query := store.ListConversationsParams{
		Since:    store.At(l.Since),
		Before:   store.At(time.Now().AddDate(1, 0, 0)),
		PageSize: l.Limit + 1,
	}
	reader, err := s.accountOf(ctx, by)
	if err != nil {
		return Page{}, err
	}
	query.Account = reader.Name
	if len(reader.Identities) > 0 {
		query.Identities = " " + strings.Join(convert[string](reader.Identities), " ") + " "
	}
	if len(by.agents) > 0 {
		query.Agents = " " + strings.Join(convert[string](by.agents), " ") + " "
	}
	if l.After != "" {
		last, err := s.readable(ctx, by, l.After)
		if err != nil {
			return Page{}, err
		}
		query.Before, query.BeforeID = last.CreatedAt, last.ID
	}
	rows, err := s.Store.ListConversations(ctx, query)
	page := Page{Threads: []Thread{}}
	if len(rows) > int(l.Limit) {
		rows = rows[:l.Limit]
		page.Next = rows[len(rows)-1].Conversation.ID
	}
	for _, row := range rows {
		page.Threads = append(page.Threads, s.thread(row))
	}
	return page, err
}

func (s *Service) thread(row store.ListConversationsRow) Thread {
	c := row.Conversation
	t := Thread{
		ID: c.ID, Surface: c.Surface, Place: c.Place, Link: s.link(c), Agent: s.Agents.Get().Handle(c.Agent), State: "asleep",
		Started: c.CreatedAt.UTC(), Updated: c.UpdatedAt.UTC(),
	}
	if row.Speaker.Valid {
		t.Turn = cmp.Or(row.Ending, "running")
		t.Speaker = row.Speaker.V.Shown()
	}
	switch {
	case t.Turn == "running":
		t.State = t.Turn
	case row.Waiting:
		t.State = "waiting"
	case c.State == store.Warm:
		t.State = "warm"
	}
	return t
}

// link is the address of a conversation's thread. It is "" for a private thread on another surface, since the address
// names the channel.
func (s *Service) link(c store.Conversation) string {
	linker, ok := s.Apps.Get()[c.App].Surface.(surface.Linker)
	if !ok || c.Private && c.Surface != chat.Rooms {
		return ""
	}
	thread := chat.Thread{Surface: c.Surface, Workspace: c.Workspace, Channel: c.Channel, ID: c.Thread}
	return linker.Link(thread, c.Place)
}

// Conversation describes a conversation that the caller can read.
func (s *Service) Conversation(ctx context.Context, by Caller, id chat.ConversationID) (Conversation, error) {
	c, err := s.readable(ctx, by, id)
	if err != nil {
		return Conversation{}, err
	}
	thread, err := s.threadOf(ctx, c)
	if err != nil {
		return Conversation{}, err
	}
	budget, err := s.budget(ctx, c)
	if err != nil {
		return Conversation{}, err
	}
	last, err := s.Store.LastSeq(ctx, id)
	if err != nil {
		return Conversation{}, err
	}
	noFollowUp, err := followup.Refused(ctx, s.Store.Queries, c, s.Agents.Get()[c.Agent], true)
	if err != nil {
		return Conversation{}, err
	}
	watchOnly := c.Surface != chat.API || noFollowUp
	return Conversation{Thread: thread, Budget: budget, WatchOnly: watchOnly, LastEvent: last}, nil
}

// threadOf gives the line that one conversation would have in the list.
func (s *Service) threadOf(ctx context.Context, c store.Conversation) (Thread, error) {
	turns, err := s.Store.LastTurns(ctx, c.ID, 1)
	if err != nil {
		return Thread{}, err
	}
	open, err := s.Store.OpenInputs(ctx, c.ID)
	if err != nil {
		return Thread{}, err
	}
	row := store.ListConversationsRow{Conversation: c, Waiting: len(open) > 0}
	if len(turns) > 0 {
		row.Ending = string(turns[0].Ending)
		row.Speaker = turns[0].Speaker
	}
	return s.thread(row), nil
}
