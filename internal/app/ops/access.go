package ops

import (
	"context"
	"slices"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/pipeline/ask"
	"parley/internal/store"
)

// Access knows who a caller is, and what they can read.
type Access struct {
	Store    *store.Store
	Accounts account.Registry
	Asks     *ask.Service
}

// conversation finds a conversation that the caller may act on in a scope.
func (s *Access) conversation(
	ctx context.Context, by Caller, scope resource.Scope, id chat.ConversationID,
) (store.Conversation, error) {
	if err := by.may(scope); err != nil {
		return store.Conversation{}, err
	}
	missing := refuse(NotFound, "no conversation has the id %q", id)
	if !plausible(string(id)) {
		return store.Conversation{}, missing
	}
	c, err := s.Store.GetConversation(ctx, id)
	if err != nil && !store.NotFound(err) {
		return store.Conversation{}, err
	}
	if store.NotFound(err) || !by.reaches(c.Agent) {
		return store.Conversation{}, missing
	}
	return c, nil
}

func (s *Access) readable(ctx context.Context, by Caller, id chat.ConversationID) (store.Conversation, error) {
	c, err := s.conversation(ctx, by, resource.Read, id)
	if err != nil {
		return c, err
	}
	if err := s.checkReader(ctx, by, c); err != nil {
		return store.Conversation{}, err
	}
	return c, nil
}

// identities returns the caller's identities on every surface.
func (s *Access) identities(ctx context.Context, by Caller) ([]chat.Identity, error) {
	a, err := s.actor(ctx, by)
	return a.Identities, err
}

func (s *Access) actor(ctx context.Context, by Caller) (ask.Actor, error) {
	return s.Asks.Actor(ctx, s.Store.Queries, by.Person, chat.API, by.acting())
}

// rootOf gives the conversation whose thread and readers c has: its parent, or else c. A child's parent is not found
// while both are being erased.
func (s *Access) rootOf(ctx context.Context, c store.Conversation) (store.Conversation, error) {
	if !c.IsChild() {
		return c, nil
	}
	return s.Store.GetConversation(ctx, c.Parent)
}

// checkReader refuses a caller who cannot read a conversation, and says who can.
func (s *Access) checkReader(ctx context.Context, by Caller, c store.Conversation) error {
	may, err := s.mayRead(ctx, by, c)
	switch {
	case err != nil || may:
		return err
	case c.Surface == chat.API:
		return refuse(Forbidden, "conversation %s is a run for a private source, so reading it takes a grant", c.ID)
	}
	return refuse(Forbidden, "conversation %s is in a DM or a private channel, so only its members can read it", c.ID)
}

// mayRead says whether the caller can read a conversation that it has found.
func (s *Access) mayRead(ctx context.Context, by Caller, c store.Conversation) (bool, error) {
	c, err := s.rootOf(ctx, c)
	switch {
	case err != nil:
		return false, ignoreErased(err)
	case c.Surface == chat.Rooms:
		return s.mayReadRoom(ctx, by, c.Channel)
	case !c.Private:
		return true, nil
	case c.Surface == chat.API:
		return s.mayReadRun(ctx, by, c.ID)
	default:
		return s.mayReadElsewhere(ctx, by, c)
	}
}

func (s *Access) mayReadRoom(ctx context.Context, by Caller, id string) (bool, error) {
	r, err := s.Store.GetRoom(ctx, id)
	if err != nil {
		return false, err
	}
	if !r.Private {
		return true, nil
	}
	readers, err := s.Store.ListReaders(ctx, r.Root)
	if err != nil {
		return false, err
	}
	a, err := s.accountOf(ctx, by)
	if err != nil {
		return false, err
	}
	return slices.Contains(readers, a.Name), nil
}

// mayReadElsewhere says whether the caller can read a private conversation on a surface such as Slack.
func (s *Access) mayReadElsewhere(ctx context.Context, by Caller, c store.Conversation) (bool, error) {
	readers, err := s.Store.ListReaders(ctx, string(c.ID))
	if err != nil {
		return false, err
	}
	a, err := s.accountOf(ctx, by)
	if err != nil {
		return false, err
	}
	if slices.Contains(readers, a.Name) {
		return true, nil
	}
	return s.hasSpoken(ctx, by, c)
}

// hasSpoken stands in for a list of another surface's members, which Parley cannot get.
func (s *Access) hasSpoken(ctx context.Context, by Caller, c store.Conversation) (bool, error) {
	a, err := s.accountOf(ctx, by)
	if err != nil {
		return false, err
	}
	speakers, err := s.Store.Speakers(ctx, c.Root())
	if err != nil {
		return false, err
	}
	isCaller := func(p store.Person) bool { return slices.Contains(a.Identities, p.V.ID.On(c.Surface)) }
	return slices.ContainsFunc(speakers, isCaller), nil
}

func (s *Access) accountOf(ctx context.Context, by Caller) (account.Account, error) {
	return s.Accounts.Of(ctx, s.Store.Queries, by.Person.ID.On(chat.API))
}

// mayReadRun says whether the caller can read a trigger's private run.
func (s *Access) mayReadRun(ctx context.Context, by Caller, id chat.ConversationID) (bool, error) {
	run, err := s.Store.GetPrivateRun(ctx, id)
	if store.NotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	a, err := s.accountOf(ctx, by)
	if err != nil {
		return false, err
	}
	return s.Store.ReadsRun(ctx, run, a.Name, a.Identities)
}

// Authenticate finds whom a token stands for.
func (s *Access) Authenticate(ctx context.Context, secret string) (Caller, error) {
	t, err := s.Store.Token(ctx, secret)
	if store.NotFound(err) {
		return Caller{}, errBadToken
	}
	if err != nil {
		return Caller{}, err
	}
	c := Caller{
		Person: chat.Person{ID: chat.PersonID("token:" + t.ID), Name: t.Name},
		role:   account.Admin,
		scopes: convert[resource.Scope](t.Scopes.V),
		agents: convert[chat.AgentID](t.Agents.V),
		token:  secret,
	}
	if t.Account == "" {
		return c, nil
	}
	holder, err := s.Accounts.Named(ctx, s.Store.Queries, t.Account)
	if err != nil && !store.NotFound(err) {
		return Caller{}, err
	}
	if holder.Role == "" {
		return Caller{}, errBadToken
	}
	c.Person = holder.Person()
	c.role = holder.Role
	return c, nil
}
