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
	"parley/internal/surface"
)

// addressCommand applies what only holds for commands: a name that was pasted as text, and a thread that agents share.
func (r *routing) addressCommand(
	ctx context.Context, call command.Call, f route.Facts, reason route.Reason,
) (route.Reason, error) {
	switch {
	case r.m.Kind != chat.Post || r.m.Direct || len(r.m.Mentions) > 0:
		return reason, nil
	case slices.Contains(call.To, r.agent.Handle):
		return route.Mentioned, nil
	case len(call.To) > 0:
		return route.ForOtherAgent, nil
	case f.NeedsMention && !call.Decides():
		return reason, nil
	}
	proposed, err := r.likelyAgent(ctx, call)
	if err != nil {
		return "", err
	}
	if proposed == "" {
		if !reason.Addresses() {
			return reason, nil
		}
		proposed = r.agent.ID
	}
	// The apps decide at different moments, and may see different answerers, so the first proposal stands.
	picked, err := r.propose(ctx, proposed)
	switch {
	case err != nil:
		return "", err
	case picked != r.agent.ID:
		return route.NotLast, nil
	case reason.Addresses():
		return reason, nil
	}
	return route.AnsweredLast, nil
}

// likelyAgent returns the agent that a command without a name is for, or "" if the thread does not point to one.
func (r *routing) likelyAgent(ctx context.Context, call command.Call) (chat.AgentID, error) {
	t := r.m.Thread
	if call.Decides() {
		waiting, err := r.store.Askers(ctx, store.AskersParams{
			Surface: t.Surface, Workspace: t.Workspace, Channel: t.Channel, Thread: t.ID, Named: call.First(),
		})
		if err != nil {
			return "", err
		}
		if len(waiting) > 0 {
			return waiting[0], nil
		}
	}
	answerers, err := r.store.Answerers(ctx, store.AnswerersParams{
		Surface: t.Surface, Workspace: t.Workspace, Channel: t.Channel, Thread: t.ID,
	})
	if err != nil {
		return "", err
	}
	answerers = r.configured(answerers)
	switch {
	case len(answerers) > 1, len(answerers) == 1 && (call.Name == "stop" || call.Decides() || r.m.Main):
		return answerers[0], nil
	case r.m.Main && len(r.roster) > 0:
		return r.roster[0], nil
	}
	return "", nil
}

// propose names the one agent to act on the message, and returns the agent of the first proposal by any app.
func (r *routing) propose(ctx context.Context, proposed chat.AgentID) (picked chat.AgentID, err error) {
	err = r.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		picked, err = tx.Pick(ctx, store.PickParams{
			Channel: r.m.Thread.Channel, MessageID: r.m.ID, Agent: proposed, CreatedAt: store.Now(),
		})
		return err
	})
	return picked, err
}

// command runs a command in the transaction that records its reason.
func (r *routing) command(ctx context.Context, call command.Call) (effect, error) {
	if call.KeepsWords() {
		typed := r.m
		typed.Text = command.WholeArgs(r.row.Message.V, r.self)
		call.Args = surface.NameMentions(ctx, r.app.Surface, typed)
	}
	req := command.Request{Call: call, Agent: r.agent, Message: r.m, Conversation: r.conversation}
	// A command that does not act on a conversation begins none, and most need no look-up.
	req.Begin = func(context.Context, *store.Tx) (store.Conversation, error) { return r.conversation, nil }
	if req.NeedsPlace() {
		begin, err := r.prepareConversation(ctx)
		if err != nil {
			return nil, err
		}
		req.Begin = begin
		// The look-up has said whether outsiders can read the reply.
		req.Message = r.m
	}
	return func(ctx context.Context, tx *store.Tx) error { return r.runCommand(ctx, tx, req) }, nil
}

const sayNotPrivate = "That command's reply is for you alone, and nothing here is private. Use the console instead."

// runCommand posts the command's reply, or passes its request on to the conversation.
func (r *routing) runCommand(ctx context.Context, tx *store.Tx, req command.Request) error {
	result, err := r.inbox.Commands.Run(ctx, tx, req)
	switch {
	case err != nil:
		return err
	case result.Private && r.app.Surface.Limits().AwaitsReply && !req.Decides():
		return r.inbox.Outbox.TurnAway(ctx, tx, r.app.ID, r.m, sayNotPrivate)
	case result.Private:
		return r.inbox.Outbox.PrivateNotice(ctx, tx, r.app.ID, r.m, result.Say, result.Buttons...)
	case result.Say == "" && result.Request == nil:
		// The command has posted its own reply.
		return nil
	case result.Markdown:
		return r.inbox.Outbox.Message(ctx, tx, r.app.ID, r.m, result.Say)
	case result.Request == nil:
		return r.inbox.Outbox.Notice(ctx, tx, r.app.ID, r.m, result.Say)
	}
	if _, startsTurn := result.Request.(store.AnswerRequest); startsTurn {
		askToConnect, err := r.unpaid(ctx, tx.Queries)
		if err != nil {
			return err
		}
		if askToConnect != nil {
			return askToConnect(ctx, tx)
		}
	}
	return r.inbox.Submit(ctx, tx, store.NewInput{
		Conversation: result.Conversation, Request: result.Request, Message: r.m, Reason: route.Command,
	})
}

// unpaid returns what asks the sender to connect a login, or nil if they need not.
func (r *routing) unpaid(ctx context.Context, q *store.Queries) (effect, error) {
	if !r.agent.PerPerson {
		return nil, nil
	}
	logins := r.inbox.Logins
	_, err := logins.PayerFor(ctx, q, r.agent, r.m)
	missing, ok := errors.AsType[*login.NoPayerError](err)
	if !ok {
		return nil, err
	}
	return func(ctx context.Context, tx *store.Tx) error {
		vendor, _ := logins.Named(string(r.agent.Provider))
		buttons, err := logins.Offer(ctx, tx, r.m.Sender.ID.On(r.m.Thread.Surface), vendor)
		if err != nil {
			return err
		}
		return r.inbox.Outbox.TurnAway(ctx, tx, r.app.ID, r.m, missing.Say, buttons...)
	}, nil
}
