package inbox

import (
	"context"
	"errors"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/command"
	"parley/internal/store"
)

// Slash implements surface.Sink. Nothing of it is stored, since no surface sends one twice.
func (l *listener) Slash(ctx context.Context, m chat.Inbound) chat.View {
	result, err := l.slash(ctx, m)
	if err != nil {
		l.Log.Error("a slash command failed", "app", l.app.ID, "err", err)
		result = command.Result{Say: "Something went wrong in Parley. Try again."}
	}
	view := l.Say(result.Say)
	view.Buttons = result.Buttons
	return view
}

func (l *listener) slash(ctx context.Context, m chat.Inbound) (result command.Result, err error) {
	if err := l.Screen(ctx, &m); err != nil || m.Leaked {
		return command.Result{Say: "Parley has not used or stored that key. Send the command without it, and use the button."}, err
	}
	s := &sorting{Inbox: l.Inbox, m: m, app: l.app, agent: l.Agents.Get()[l.app.Agent]}
	call, _ := command.Parse(m)
	if s.m.Sender, err = s.sender(ctx); err != nil {
		return result, err
	}
	if ok, err := s.admits(ctx, call); !ok {
		return command.Result{Say: s.refusal()}, err
	}
	err = l.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		result, err = l.Commands.Run(ctx, tx, command.Request{Call: call, Agent: s.agent, Message: s.m})
		return err
	})
	return result, err
}

func (l *listener) Click(ctx context.Context, c chat.Click) chat.Response {
	if !ask.Owns(c.Ref) {
		return l.Logins.Click(ctx, c)
	}
	return l.as(ctx, c.By, c.In, func(by ask.Actor) chat.Response { return l.Asks.Click(ctx, l.app.ID, by, c) })
}

func (l *listener) Fill(ctx context.Context, s chat.Submission) chat.Response {
	if !ask.Owns(s.Ref) {
		return l.Logins.Fill(ctx, s)
	}
	return l.as(ctx, s.By, s.In, func(by ask.Actor) chat.Response { return l.Asks.Fill(ctx, l.app.ID, by, s) })
}

// lookUpFor leaves most of the time that a surface gives a click.
const lookUpFor = time.Second

// as finds who pressed a button. Someone whom the surface is slow to describe counts as no member.
func (l *listener) as(ctx context.Context, id chat.Identity, in chat.Address, do func(ask.Actor) chat.Response) chat.Response {
	on, person := id.Split()
	s := &sorting{Inbox: l.Inbox, app: l.app, agent: l.Agents.Get()[l.app.Agent]}
	s.m.Address = in
	s.m.Sender.ID, s.m.Thread.Surface = person, on
	self, err := l.Store.GetApp(ctx, l.app.ID)
	s.m.Thread.Workspace = self.Workspace
	quickly, cancel := context.WithTimeout(ctx, lookUpFor)
	defer cancel()
	if known, err := s.sender(quickly); err == nil {
		s.m.Sender = known
	}
	by, actorErr := l.Asks.Actor(ctx, l.Store.Queries, s.m.Sender, on, "")
	served, servedErr := s.admits(ctx, command.Call{})
	if err := errors.Join(err, actorErr, servedErr); err != nil {
		l.Log.Error("cannot look up who pressed a button", "err", err)
		return chat.Response{Say: "Something went wrong in Parley. Try again."}
	}
	by.Served = served
	return do(by)
}

func (l *listener) Say(text string) chat.View { return l.Outbox.Line(text) }
