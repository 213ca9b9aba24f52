package inbox

import (
	"context"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/deliver"
	"parley/internal/store"
)

const (
	sayTryAgain   = "Something went wrong in Parley. Try again."
	sayKeyInSlash = "Parley has not used or stored that key. Send the command without it, and use the button."
)

// Slash implements surface.Sink. Nothing of a slash command is stored, since no surface sends one twice.
func (l *listener) Slash(ctx context.Context, m chat.Inbound) chat.View {
	result, err := l.slash(ctx, m)
	if err != nil {
		l.inbox.Log.Error("a slash command failed", "app", l.app.ID, "err", err)
		result = command.Result{Say: sayTryAgain}
	}
	view := l.Say(result.Say)
	view.Buttons = result.Buttons
	return view
}

func (l *listener) slash(ctx context.Context, m chat.Inbound) (result command.Result, err error) {
	if err := l.inbox.RemoveKeys(ctx, &m); err != nil {
		return result, err
	}
	if m.Leaked {
		return command.Result{Say: sayKeyInSlash}, nil
	}
	a := l.inbox.Agents.Get()[l.app.Agent]
	call, _ := command.Parse(m)
	m.Sender, err = lookUpSender(ctx, l.app, a, m)
	if err != nil {
		return result, err
	}
	admitted, err := l.inbox.admits(ctx, a, m, call)
	if err != nil {
		return result, err
	}
	if !admitted {
		return command.Result{Say: refusal(a)}, nil
	}
	err = l.inbox.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		result, err = l.inbox.Commands.Run(ctx, tx, command.Request{Call: call, Agent: a, Message: m})
		return err
	})
	return result, err
}

func (l *listener) Click(ctx context.Context, c chat.Click) chat.Response {
	if turn, ok := deliver.ParseContinue(c.Ref); ok {
		say, err := l.pressContinue(ctx, turn, c)
		if err != nil {
			l.inbox.Log.Error("cannot continue a turn", "turn", turn, "err", err)
			say = sayTryAgain
		}
		return chat.Response{Say: say}
	}
	if !ask.Owns(c.Ref) {
		return l.inbox.Logins.Click(ctx, c)
	}
	by, err := l.actor(ctx, c.By, c.In)
	if err != nil {
		return l.actorUnknown(err)
	}
	return l.inbox.Asks.Click(ctx, l.app.ID, by, c)
}

func (l *listener) Fill(ctx context.Context, s chat.Submission) chat.Response {
	if strings.HasPrefix(s.Ref, shortcutRef) {
		return l.fillShortcut(ctx, s)
	}
	if !ask.Owns(s.Ref) {
		return l.inbox.Logins.Fill(ctx, s)
	}
	by, err := l.actor(ctx, s.By, s.In)
	if err != nil {
		return l.actorUnknown(err)
	}
	return l.inbox.Asks.Fill(ctx, l.app.ID, by, s)
}

// lookUpFor leaves most of the time that a surface gives a click.
const lookUpFor = time.Second

// actor finds who pressed a button. Someone whom the surface is slow to describe counts as no member.
func (l *listener) actor(ctx context.Context, id chat.Identity, in chat.Address) (ask.Actor, error) {
	self, err := l.inbox.Store.GetApp(ctx, l.app.ID)
	if err != nil {
		return ask.Actor{}, err
	}
	on, person := id.Split()
	in.Thread.Surface = on
	in.Thread.Workspace = self.Workspace
	m := chat.Inbound{Address: in, Sender: chat.Person{ID: person}}
	a := l.inbox.Agents.Get()[l.app.Agent]

	briefly, cancel := context.WithTimeout(ctx, lookUpFor)
	defer cancel()
	if known, err := lookUpSender(briefly, l.app, a, m); err == nil {
		m.Sender = known
	}
	by, err := l.inbox.Asks.Actor(ctx, l.inbox.Store.Queries, m.Sender, on, "")
	if err != nil {
		return ask.Actor{}, err
	}
	by.Served, err = l.inbox.admits(ctx, a, m, command.Call{})
	return by, err
}

func (l *listener) actorUnknown(err error) chat.Response {
	l.inbox.Log.Error("cannot look up who pressed a button", "err", err)
	return chat.Response{Say: sayTryAgain}
}

func (l *listener) Say(text string) chat.View { return l.inbox.Outbox.Line(text) }
