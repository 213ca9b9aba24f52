package inbox

import (
	"context"

	"parley/internal/chat"
	"parley/internal/command"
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
	if err := l.screen(ctx, &m); err != nil || m.Leaked {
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
	return l.Logins.Click(ctx, c)
}

func (l *listener) Fill(ctx context.Context, s chat.Submission) chat.Response {
	return l.Logins.Fill(ctx, s)
}

func (l *listener) Say(text string) chat.View { return l.Outbox.Line(text) }
