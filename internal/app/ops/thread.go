package ops

import (
	"cmp"
	"context"
	"slices"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/pulls"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
	"parley/internal/surface"
)

// Conversation describes a conversation that the caller can read.
func (s *Service) Conversation(ctx context.Context, by Caller, id chat.ConversationID) (resource.Conversation, error) {
	c, err := s.Access.readable(ctx, by, id)
	if err != nil {
		return resource.Conversation{}, err
	}
	thread, err := s.threadOf(ctx, by, c)
	if err != nil {
		return resource.Conversation{}, err
	}
	budget, err := s.budget(ctx, c)
	if err != nil {
		return resource.Conversation{}, err
	}
	last, err := s.Store.LastSeq(ctx, id)
	if err != nil {
		return resource.Conversation{}, err
	}
	noFollowUp, err := followup.Refused(ctx, s.Store.Queries, c, s.Agents.Get()[c.Agent], true)
	if err != nil {
		return resource.Conversation{}, err
	}
	children, err := s.childrenOf(ctx, id)
	if err != nil {
		return resource.Conversation{}, err
	}
	watchOnly := c.Surface != chat.API || noFollowUp || c.IsChild()
	return resource.Conversation{
		Thread: thread, Budget: budget, WatchOnly: watchOnly, LastEvent: last, Children: children,
	}, nil
}

// threadOf gives the line that one conversation would have in the list.
func (s *Service) threadOf(ctx context.Context, by Caller, c store.Conversation) (resource.Thread, error) {
	turns, err := s.Store.LastTurns(ctx, c.ID, 1)
	if err != nil {
		return resource.Thread{}, err
	}
	inputs, err := s.Store.OpenInputs(ctx, c.ID)
	if err != nil {
		return resource.Thread{}, err
	}
	open, err := s.ApprovalsIn(ctx, by, c.ID)
	if err != nil {
		return resource.Thread{}, err
	}
	row := store.ListConversationsRow{Conversation: c, Waiting: len(inputs) > 0}
	if len(turns) > 0 {
		row.Ending = string(turns[0].Ending)
		row.Speaker = turns[0].Speaker
	}
	return s.thread(ctx, row, open)
}

// thread describes a conversation. open has the asks that the caller can see, in any conversation.
func (s *Service) thread(
	ctx context.Context, row store.ListConversationsRow, open []resource.Approval,
) (t resource.Thread, err error) {
	c := row.Conversation
	t = resource.Thread{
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
	for _, a := range open {
		if a.Conversation == c.ID {
			t.WaitsFor = cmp.Or(t.WaitsFor, a.For)
			t.NeedsMe = t.NeedsMe || a.Mine
		}
	}
	if t.Title, err = s.Store.Title(ctx, c, s.Masker); err != nil {
		return t, err
	}
	if t.Repos, err = s.repoNames(ctx, c); err != nil {
		return t, err
	}
	t.Pulls, err = s.pullsOf(ctx, c.ID)
	if err == nil && c.IsChild() {
		err = s.describeChild(ctx, &t, c)
	}
	return t, err
}

// repoNames lists the repository that a conversation is about, if any, and then those that it has besides.
func (s *Service) repoNames(ctx context.Context, c store.Conversation) (names []string, _ error) {
	added, err := repolist.Load(ctx, s.Store.Queries, c.ID)
	if err != nil {
		return nil, err
	}
	first, err := s.Store.FirstMessage(ctx, c.ID)
	if err != nil && !store.NotFound(err) {
		return nil, err
	}
	for _, url := range append([]string{first.V.Work.URL}, added.URLs(s.Agents.Get()[c.Agent])...) {
		if name := repolist.Name(url); url != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (s *Service) pullsOf(ctx context.Context, id chat.ConversationID) (all []resource.Pull, _ error) {
	ties, err := s.Store.ShownPulls(ctx, id)
	for _, tie := range ties {
		all = append(all, resource.Pull{
			Repo: repolist.Name(tie.URL), Number: tie.Number, State: string(tie.State), Link: pulls.LinkOf(tie),
		})
	}
	return all, err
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
