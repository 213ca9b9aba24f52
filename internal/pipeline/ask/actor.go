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
	// Identities holds the one that they act with, and then the rest of their account's.
	Identities []chat.Identity
	// Role is empty for someone with no account.
	Role account.Role
	// Served is set if the agent's `allow` admits them.
	Served bool
}

// Actor finds who a person is. A role, if one is given, bounds their account's.
func (d *Service) Actor(ctx context.Context, q *store.Queries, p chat.Person, on chat.Surface, within account.Role) (Actor, error) {
	id := p.ID.On(on)
	a, err := d.Accounts.Of(ctx, q, id)
	by := Actor{Name: cmp.Or(a.Name, p.Shown()), Identities: append([]chat.Identity{id}, a.AllIdentities()...), Role: a.Role}
	if id == chat.Local.ID.On(chat.API) {
		by.Role = account.Owner
	}
	if within != "" && by.Role.AtLeast(within) {
		by.Role = within
	}
	return by, err
}

// Is reports whether that identity is theirs.
func (a Actor) Is(id chat.Identity) bool { return slices.Contains(a.Identities, id) }

// Refusal says why someone's decision does not count. It is for them alone.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrUnknown also stands for an ask that is another person's private one.
const ErrUnknown Refusal = "There is no such question or approval. Its conversation may have been erased."

// May says why they cannot decide an ask, or is nil.
func (a Actor) May(row store.Ask) error {
	speaker, operator := a.Is(row.Speaker), a.Role.AtLeast(account.Operator)
	switch sort := row.Asked.V.Sort; {
	case row.Private && !speaker:
		return ErrUnknown
	case sort == event.Approval && a.Role == "":
		return Refusal("Only an operator decides an approval, and you are not linked to an account. If you have one, send !link. It keeps waiting.")
	case sort == event.Approval && !operator:
		return Refusal("Only an operator decides an approval, and you act here as a " + string(a.Role) + ". It keeps waiting.")
	case sort == event.Question && !speaker && !operator && (!a.Is(row.Starter) || !a.Served):
		return Refusal("That question is for the person who asked the agent, whoever began the thread, or an operator.")
	}
	return nil
}

// NoApprover says why nobody could decide an approval, or is "". alone is set where only the speaker would see it.
func (d *Service) NoApprover(ctx context.Context, speaker chat.Person, in chat.Thread, alone bool) (string, error) {
	if alone {
		by, err := d.Actor(ctx, d.Store.Queries, speaker, in.Surface, "")
		if by.Role.AtLeast(account.Operator) {
			return "", err
		}
		return "Denied, since only the speaker can see this, and is not an operator. " +
			"An admin can make them one with `parley users set NAME --role operator`, or the owner can allow the tool under `policy`.", err
	}
	all, err := d.Accounts.All(ctx, d.Store.Queries)
	operators := slices.DeleteFunc(all, func(a account.Account) bool { return !a.Role.AtLeast(account.Operator) })
	switch {
	case err != nil:
		return "", err
	case in.Surface == chat.API:
		return d.noApproverOfRun(ctx, chat.ConversationID(in.ID), operators)
	case len(operators) == 0:
		return "Denied, since nobody could approve it. To add an approver, run `parley users set NAME --role operator`, and link that account with !link.", nil
	case in.Surface != chat.Rooms:
		// Parley cannot list another surface's members.
		return "", nil
	}
	room, err := d.Store.GetRoom(ctx, in.Channel)
	if err != nil || !room.Private {
		return "", err
	}
	readers, err := d.Store.ListReaders(ctx, room.Root)
	if slices.ContainsFunc(operators, func(a account.Account) bool { return slices.Contains(readers, a.Name) }) {
		return "", err
	}
	return "Denied, since no operator can read this room. An admin can add one to its readers, under People.", err
}

// noApproverOfRun is NoApprover for a conversation that has no thread. Only a trigger's private run can lack one.
func (d *Service) noApproverOfRun(ctx context.Context, id chat.ConversationID, among []account.Account) (string, error) {
	run, err := d.Store.GetPrivateRun(ctx, id)
	if store.NotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	for _, a := range among {
		if reads, err := d.Store.ReadsRun(ctx, run, a.Name, a.Identities); reads || err != nil {
			return "", err
		}
	}
	return "Denied, since no operator can read this run. An admin can grant one " + run.Source + ", under People.", nil
}
