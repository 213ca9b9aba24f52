package inbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/command"
	"parley/internal/store"
)

const (
	// A home page lists at most maxOwnThreads, of those that were active within homeDays.
	maxOwnThreads = 20
	homeDays      = 30

	sayHome = "%s is an AI agent. Mention it in a channel, write to it under Messages, " +
		"or choose its shortcut in any message's menu."
	sayLoginHelp = "Under Messages, send !connect to add a login in a private form, or !disconnect NAME to erase one."
)

// Home implements surface.PersonalSink.
func (l *listener) Home(ctx context.Context, of chat.PersonID) (chat.Home, error) {
	in := l.inbox
	r := l.routingOf(chat.Inbound{Address: chat.Address{Thread: chat.Thread{Surface: l.app.On}}}, of)
	refused, _, err := r.checkSender(ctx, command.Call{})
	if refused != "" || err != nil {
		return chat.Home{Intro: refusal(r.agent)}, err
	}
	home := chat.Home{Intro: cmp.Or(r.agent.Unavailable(), fmt.Sprintf(sayHome, r.agent.Handle)), LoginHelp: sayLoginHelp}
	logins, err := in.Logins.Connections(ctx, in.Store.Queries, of.On(l.app.On))
	if err != nil {
		return chat.Home{}, fmt.Errorf("list logins: %w", err)
	}
	home.Logins = cmp.Or(command.DescribeLogins(logins), "You have none.")
	own, err := in.Store.OwnThreads(ctx, l.app.ID, of, time.Now().AddDate(0, 0, -homeDays), maxOwnThreads)
	if err != nil {
		return chat.Home{}, fmt.Errorf("list threads: %w", err)
	}
	for _, c := range own {
		state, err := in.stateFor(ctx, c.ID, of.On(l.app.On))
		if err != nil {
			return chat.Home{}, fmt.Errorf("read a thread's state: %w", err)
		}
		title, err := in.Store.Title(ctx, c.Conversation, in.Masker)
		if err != nil {
			return chat.Home{}, fmt.Errorf("read a thread's title: %w", err)
		}
		home.Threads = append(home.Threads, chat.OwnThread{
			Thread: chat.Thread{Surface: c.Surface, Workspace: c.Workspace, Channel: c.Channel, ID: c.Thread},
			Direct: c.First.Direct, State: state, ActiveAt: c.UpdatedAt.Time,
			// A held turn gives no title, but the person may see their own message.
			Title: cmp.Or(title, chat.Title(c.First.Text), "A message with no text"),
		})
	}
	return home, nil
}

// routingOf begins to route what a person did, as a post that has no row.
func (l *listener) routingOf(m chat.Inbound, by chat.PersonID) *routing {
	m.Kind = chat.Post
	m.Sender = chat.Person{ID: by}
	return &routing{inbox: l.inbox, store: l.inbox.Store, app: l.app, agent: l.inbox.Agents.Get()[l.app.Agent], m: m}
}

// stateFor says how a conversation stands, with no more than its thread shows that person.
func (in *Inbox) stateFor(ctx context.Context, c chat.ConversationID, who chat.Identity) (string, error) {
	asks, err := ask.Waiting(ctx, in.Store.Queries, c)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(asks, func(a store.Ask) bool { return !a.Private || a.Speaker == who }) {
		return "Waiting for a reply", nil
	}
	last, err := in.Store.LastTurns(ctx, c, 1)
	if err != nil || len(last) == 0 {
		return "", err
	}
	switch last[0].Ending {
	case "", event.Interrupted, event.Retried:
		return "Working", nil
	case event.Answered:
		return "Answered", nil
	case event.Stopped:
		return "Stopped", nil
	case event.BudgetHit:
		return "Out of budget", nil
	case event.Failed, event.Stuck:
		return "Failed", nil
	default:
		return "Cut short", nil
	}
}
