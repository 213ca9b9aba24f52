package followup

import (
	"context"
	"slices"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface"
)

// Parley begins a turn by itself in three steps. It keeps the Request of the turn that gave cause. When the time has
// come a Renewer brings that up to date, and says whether its sender could still send it. Parley then gives the
// message an id, a text and a chat.FollowUp, and submits it with the reason route.FollowedUp.

// Request is what a follow-up has in common with the message that led to it.
func Request(m chat.Inbound) chat.Inbound {
	// That commit will be an old one.
	m.Work.Commit = ""
	return chat.Inbound{
		Address: m.Address, Kind: chat.Post, Sender: m.Sender, Work: m.Work, Place: m.Place, Public: m.Public,
		Direct: m.Direct, Main: m.Main, RootAuthor: m.RootAuthor, Child: m.Child, Zone: m.Zone,
	}
}

// Renewer brings a conversation's kept messages up to date.
type Renewer struct {
	Store    *store.Queries
	Places   Places
	Accounts account.Registry
	// App is the zero one for the API.
	App   surface.App
	Agent agent.Agent
}

// Renew gives a kept message its thread and its sender as they are now, and reports whether they could still send it.
func (r Renewer) Renew(
	ctx context.Context, c store.Conversation, m chat.Inbound,
) (_ chat.Inbound, served bool, err error) {
	if m, err = Thread(ctx, r.Store, r.Places, r.App, c, m); err != nil {
		return m, false, err
	}
	sender, err := Requester(ctx, r.App.Surface, m)
	if err != nil {
		return m, false, err
	}
	m.Sender = sender
	served, err = Serves(ctx, r.Store, r.Accounts, r.Agent, m)
	if err != nil || !served || m.Sender.Bot || m.Sender.ID == chat.Platform.ID {
		return m, served, err
	}
	served, err = surface.CanRead(ctx, r.App.Surface, m)
	return m, served, err
}

// Places describes a message's channel as it is now.
type Places interface {
	PlaceOf(ctx context.Context, app surface.App, m chat.Inbound) (chat.Place, error)
}

// Thread adds to a kept message who can read its thread now. app is the zero one for the API.
func Thread(
	ctx context.Context, q *store.Queries, places Places, app surface.App, c store.Conversation, m chat.Inbound,
) (_ chat.Inbound, err error) {
	// A channel's id can change, as when it is shared.
	m.Thread.Channel = c.Channel
	if m.Thread.Surface == chat.API {
		speakers, err := q.Speakers(ctx, c.Root())
		m.Direct = !slices.ContainsFunc(speakers, func(p store.Person) bool { return p.V.ID != m.Sender.ID })
		return m, err
	}
	if app.Surface == nil {
		return m, surface.Refusal("the agent is no longer on the surface of that thread")
	}
	if host, onForge := app.Surface.(surface.Forge); onForge {
		m.Public, err = host.HasOutsiders(ctx, m.Work.URL)
		return m, err
	}
	m.Place, err = places.PlaceOf(ctx, app, m)
	m.Public = m.Public || m.Place.Outsiders
	return m, err
}

// Requester is the sender of a kept message, as their surface knows them now.
func Requester(ctx context.Context, on surface.Surface, m chat.Inbound) (chat.Person, error) {
	if m.Sender.ID == chat.Platform.ID || m.Sender.Bot {
		return m.Sender, nil
	}
	return LookUp(ctx, on, m.Address, m.Sender)
}

// LookUp describes a person. Someone whom the surface will not vouch for is no member.
func LookUp(ctx context.Context, on surface.Surface, in chat.Address, p chat.Person) (chat.Person, error) {
	directory, ok := on.(surface.Directory)
	if !ok {
		return p, nil
	}
	found, err := directory.Person(ctx, in, p)
	if err != nil && surface.Classify(err).Final() {
		return chat.Person{ID: p.ID, Name: p.Name}, nil
	}
	return found, err
}

// Serves reports whether the agent would still take a message from the sender of m.
func Serves(
	ctx context.Context, q *store.Queries, accounts account.Registry, a agent.Agent, m chat.Inbound,
) (bool, error) {
	if m.Sender.Bot {
		return a.Bots.Names(m.Sender.ID), nil
	}
	if name := account.NameOf(m.Sender.ID); name != "" {
		holder, err := accounts.Named(ctx, q, name)
		if err != nil || !holder.Role.AtLeast(account.Member) {
			return false, err
		}
	}
	return accounts.Admits(ctx, q, a.Allow, m.Sender, m.Thread.Surface)
}
