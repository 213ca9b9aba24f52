package ask

import (
	"cmp"
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/people/account"
	"parley/internal/store"
)

// Actor is someone who would decide.
type Actor struct {
	Name string
	// Identities holds the identity that the actor acts with, and then the rest of their account's.
	Identities []chat.Identity
	// Role is empty for someone with no account.
	Role account.Role
	// Member is set if their surface vouches for them as one of the team.
	Member bool
	// Served is set if the agent's `allow` admits them.
	Served bool
}

// Actor finds who a person is. A role, if one is given, bounds their account's.
func (s *Service) Actor(
	ctx context.Context, q *store.Queries, p chat.Person, on chat.Surface, within account.Role,
) (Actor, error) {
	id := p.ID.On(on)
	a, err := s.Accounts.Of(ctx, q, id)
	by := Actor{
		Name:       cmp.Or(a.Name, p.Shown()),
		Identities: append([]chat.Identity{id}, a.AllIdentities()...),
		Role:       a.Role,
		Member:     p.Member,
	}
	if id == chat.Local.ID.On(chat.API) {
		by.Role = account.Owner
	}
	if within != "" && by.Role.AtLeast(within) {
		by.Role = within
	}
	return by, err
}

// Is reports whether an identity is the actor's.
func (a Actor) Is(id chat.Identity) bool { return slices.Contains(a.Identities, id) }

// Audited is how the audit log names the actor.
func (a Actor) Audited() string { return a.Name + " (" + string(a.Identities[0]) + ")" }

// Refusal says why someone's decision does not count. It is for them alone.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrUnknown also stands for an ask that is another person's private one.
const ErrUnknown Refusal = "There is no such question or approval. Its conversation may have been erased."

// May says why the actor cannot decide an ask, or is nil.
func (a Actor) May(row store.Ask) error {
	speaker := a.Is(row.Speaker)
	operator := a.Role.AtLeast(account.Operator)
	switch sort := row.Asked.V.Sort; {
	case row.Private && !speaker:
		return ErrUnknown
	case sort == event.Note && !speaker:
		return Refusal("Only the person who asked the agent decides on that note. You can save your own with !remember.")
	case sort.ForOperators() && a.Role == "":
		return Refusal("Only an operator decides an approval, and you are not linked to an account. " +
			"If you have one, send !link. It keeps waiting.")
	case sort.ForOperators() && !operator:
		return Refusal("Only an operator decides an approval, and you act here as a " + string(a.Role) + ". " +
			"It keeps waiting.")
	case sort == event.Schedule && !speaker:
		return Refusal("A schedule runs as the person who asked for it, so only they decide on it.")
	case sort == event.Question && !speaker && !operator && (!a.Is(row.Starter) || !a.Served):
		return Refusal("That question is for the person who asked the agent, whoever began the thread, or an operator.")
	}
	return nil
}
