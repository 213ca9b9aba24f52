package ops

import (
	"context"
	"errors"

	"parley/internal/agent"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/lib/live"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/pipeline/visit"
	"parley/internal/store"
)

// Visits lets people into a conversation's sandbox: its files, a terminal and previews.
type Visits struct {
	Store    *store.Store
	Agents   *live.Value[agent.Set]
	Accounts account.Registry
	Masker   *secret.Masker
	// Enter lets someone into a sandbox on this node.
	Enter func(context.Context, visit.Request) (*visit.Visit, error)
	// Locate fails as Enter would if another node is to serve a visit.
	Locate func(context.Context, visit.Request) error
	// Terminals is true if the node's sandbox can have one.
	Terminals bool
	Access    *Access
}

// Visit lets a reader of a conversation into its sandbox, and wakes that if wake is true. The visit must be closed.
// If another node has the conversation, the error is one that Peers.Forward takes.
func (s *Visits) Visit(ctx context.Context, by Caller, id chat.ConversationID, wake bool) (*visit.Visit, error) {
	if _, err := s.Access.readable(ctx, by, id); err != nil {
		return nil, err
	}
	return s.enter(ctx, visit.Request{Conversation: id, By: by.Person, Wake: wake})
}

func (s *Visits) enter(ctx context.Context, request visit.Request) (*visit.Visit, error) {
	v, err := s.Enter(ctx, request)
	return v, visitRefusal(err)
}

// visitRefusal makes a Refusal of a visit.Reason, which errors.Is still finds.
func visitRefusal(err error) error {
	reason, ok := errors.AsType[visit.Reason](err)
	if !ok {
		return err
	}
	return errors.Join(&Refusal{Fault: Conflict, Say: string(reason)}, reason)
}

// speakable finds a conversation that the caller can read, and whose agent the caller may speak to.
func (s *Visits) speakable(ctx context.Context, by Caller, id chat.ConversationID) (store.Conversation, error) {
	c, err := s.Access.readable(ctx, by, id)
	if err != nil {
		return c, err
	}
	if err := by.may(resource.Write); err != nil {
		return c, err
	}
	if err := s.checkSpeaksThere(ctx, by, c); err != nil {
		return c, err
	}
	admitted, err := s.Accounts.Admits(ctx, s.Store.Queries, s.Agents.Get()[c.Agent].Allow, by.Person, chat.API)
	if err == nil && !admitted {
		return c, refuse(Forbidden, "the agent's `allow` does not include %s", by.Person.Name)
	}
	return c, err
}

// checkSpeaksThere refuses someone who reads a conversation only by a grant.
func (s *Visits) checkSpeaksThere(ctx context.Context, by Caller, c store.Conversation) (err error) {
	speaks := true
	switch {
	case c.Surface == chat.Rooms:
		speaks, err = s.speaksInRoom(ctx, by, c.Channel)
	case c.Surface != chat.API && c.Private:
		speaks, err = s.Access.hasSpoken(ctx, by, c)
	}
	if err == nil && !speaks {
		return refuse(Forbidden, "you can read conversation %s by a grant, and that is for those who speak there", c.ID)
	}
	return err
}

// speaksInRoom is false for a reader of another person's DM. The command line counts as the account that has it.
func (s *Visits) speaksInRoom(ctx context.Context, by Caller, id string) (bool, error) {
	if err := by.mayUseRooms(); err != nil {
		return false, err
	}
	r, err := s.Store.GetRoom(ctx, id)
	if err != nil {
		return false, err
	}
	root, err := s.Store.GetRoom(ctx, r.Root)
	if err != nil {
		return false, err
	}
	a, err := s.Access.accountOf(ctx, by)
	return root.Kind != store.DM || root.Creator == a.Name, err
}
