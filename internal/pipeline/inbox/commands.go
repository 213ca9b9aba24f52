package inbox

import (
	"context"
	"errors"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/people/login"
	"parley/internal/pipeline/command"
	"parley/internal/store"
)

// readdress applies what only holds for commands: a name that was pasted as text, and a thread that agents share.
func (s *sorting) readdress(ctx context.Context, call command.Call, f route.Facts, reason route.Reason) (route.Reason, error) {
	t := s.m.Thread
	switch {
	case s.m.Kind != chat.Post || s.m.Sender.Bot || s.m.Direct || len(s.m.Mentions) > 0:
		return reason, nil
	case slices.Contains(call.To, s.agent.Handle):
		return route.Mentioned, nil
	case len(call.To) > 0:
		return route.ForOtherAgent, nil
	case f.NeedsMention && !call.Decides():
		return reason, nil
	}
	agents, err := s.Store.Answerers(ctx, store.AnswerersParams{Surface: t.Surface, Workspace: t.Workspace, Channel: t.Channel, Thread: t.ID})
	agents = slices.DeleteFunc(agents, func(id chat.AgentID) bool { return s.Agents.Get()[id].ID == "" })
	waiting, waitingErr := s.Store.Askers(ctx, store.AskersParams{Surface: t.Surface, Workspace: t.Workspace, Channel: t.Channel, Thread: t.ID, Named: call.First()})
	err = errors.Join(err, waitingErr)
	// The apps decide at different moments, and may see different answerers, so the first proposal stands.
	proposed := s.agent.ID
	switch {
	case err != nil:
		return reason, err
	case call.Decides() && len(waiting) > 0:
		proposed = waiting[0]
	case len(agents) > 1, len(agents) == 1 && (call.Name == "stop" || call.Decides() || s.m.Main):
		proposed = agents[0]
	case s.m.Main && len(s.roster) > 0:
		proposed = s.roster[0]
	case !reason.Addresses():
		return reason, nil
	}
	if mine, err := s.pick(ctx, proposed); !mine {
		return route.NotLast, err
	} else if reason.Addresses() {
		return reason, nil
	}
	return route.AnsweredLast, nil
}

// pick proposes the one agent to act on the message, and reports whether the first proposal was for this one.
func (s *sorting) pick(ctx context.Context, proposed chat.AgentID) (mine bool, err error) {
	picked, err := s.propose(ctx, proposed)
	return picked == s.agent.ID, err
}

func (s *sorting) propose(ctx context.Context, proposed chat.AgentID) (picked chat.AgentID, err error) {
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		picked, err = tx.Pick(ctx, store.PickParams{Channel: s.m.Thread.Channel, MessageID: s.m.ID, Agent: proposed, CreatedAt: store.Now()})
		return err
	})
	return picked, err
}

// command runs a command in the transaction that records its reason.
func (s *sorting) command(ctx context.Context, call command.Call) (effect, error) {
	req := command.Request{Call: call, Agent: s.agent, Message: s.m, Conversation: s.conversation}
	// One that does not act on a conversation begins none, and so needs no look-up.
	req.Begin = func(context.Context, *store.Tx) (store.Conversation, error) { return s.conversation, nil }
	var err error
	if call.Acts() {
		req.Begin, err = s.beginner(ctx)
	}
	return func(ctx context.Context, tx *store.Tx) error {
		result, err := s.Commands.Run(ctx, tx, req)
		_, startsTurn := result.Request.(store.AnswerRequest)
		switch {
		case err != nil:
			return err
		case result.Private:
			return s.Outbox.PrivateNotice(ctx, tx, s.app.ID, s.m, result.Say, result.Buttons...)
		case result.Request == nil:
			return s.Outbox.Notice(ctx, tx, s.app.ID, s.m, result.Say)
		case startsTurn:
			if ask, err := s.unpaid(ctx, tx.Queries); ask != nil || err != nil {
				return errors.Join(err, ask.do(ctx, tx))
			}
		}
		return s.Submit(ctx, tx, store.NewInput{
			Conversation: result.Conversation, Request: result.Request, Message: s.m, Reason: route.Command,
		})
	}, err
}

// unpaid returns what asks the sender to connect a login, or nil if they need not.
func (s *sorting) unpaid(ctx context.Context, q *store.Queries) (effect, error) {
	if !s.agent.PerPerson {
		return nil, nil
	}
	_, err := s.Logins.For(ctx, q, s.agent, s.m)
	missing, ok := errors.AsType[*login.Missing](err)
	if !ok {
		return nil, err
	}
	return func(ctx context.Context, tx *store.Tx) error {
		vendor, _ := s.Logins.Named(string(s.agent.Provider))
		buttons, err := s.Logins.Offer(ctx, tx, s.m.Sender.ID.On(s.m.Thread.Surface), vendor)
		return errors.Join(err, s.Outbox.PrivateNotice(ctx, tx, s.app.ID, s.m, missing.Say, buttons...))
	}, nil
}
