package inbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/pipeline/command"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	// refuseEvery is how often one person is told that an agent does not serve them.
	refuseEvery = 10 * time.Minute
	sayTooOld   = "A message here was sent over an hour ago, while Parley was out of reach. Please send it again if you still need an answer."
)

// sorting is one message on its way to a decision.
type sorting struct {
	*Inbox
	row   store.Message
	m     chat.Inbound
	app   surface.App
	agent agent.Agent
	// self is the app on its surface, and neighbours the other agents' apps there.
	self       chat.PersonID
	neighbours map[chat.PersonID]surface.App
	// conversation is the zero one while the agent has none in this thread.
	conversation store.Conversation
	// roster and mode are the channel's.
	roster []chat.AgentID
	mode   route.ReplyMode
	// rung is ready when the thread may have a newer message.
	rung   <-chan struct{}
	claims bool
	// once is set for a trigger's run.
	once bool
}

// effect is what a decision writes besides its reason.
type effect func(context.Context, *store.Tx) error

func (e effect) do(ctx context.Context, tx *store.Tx) error {
	if e == nil {
		return nil
	}
	return e(ctx, tx)
}

// sort decides what becomes of a stored message, and commits that together with the work it causes.
func (in *Inbox) sort(ctx context.Context, row store.Message, rung <-chan struct{}) error {
	s := &sorting{Inbox: in, rung: rung, row: row, m: row.Message.V, app: in.Apps.Get()[row.App], agent: in.Agents.Get()[row.Agent]}
	reason, then, err := s.decide(ctx)
	if err != nil {
		return err
	}
	if reason.Addresses() || reason == route.Command {
		if err := in.backfill(ctx, s.app, s.m); err != nil {
			return err
		}
		if first, err := in.Store.NextUndecided(ctx, row.Lane); err != nil || first.MessageID != row.MessageID {
			return err
		}
	}
	// Other people's talk is not kept. A reply is, for a while, in case it overtook its root.
	var keep store.Inbound
	if reason == route.NotOwnThread {
		keep = row.Message
	}
	return in.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		err := tx.DecideMessage(ctx, store.DecideMessageParams{
			App: row.App, Channel: row.Channel, MessageID: row.MessageID, Reason: reason, Message: keep,
			Unseen: s.m.Kind == chat.Post && !reason.Addresses() && reason != route.Command && s.m.Sender.ID != s.self,
		})
		if err == nil && s.claims {
			under := s.m.Thread
			if s.m.Main {
				under.ID = string(s.m.ID)
			}
			lane := store.Lane(row.App, under)
			err = cmp.Or(tx.ClaimThread(ctx, lane), tx.ReopenReplies(ctx, lane))
		}
		if err != nil {
			return err
		}
		return then.do(ctx, tx)
	})
}

func (s *sorting) decide(ctx context.Context) (route.Reason, effect, error) {
	if s.app.Surface == nil {
		return route.NoAgent, nil, nil
	}
	facts, err := s.facts(ctx)
	if err != nil {
		return "", nil, err
	}
	if s.m.Leaked && !s.m.Sender.Bot {
		then, err := s.leaked(ctx)
		return route.Leaked, then, err
	}
	reason := route.Address(s.m, facts)
	call, isCommand := command.Parse(s.m)
	if isCommand {
		reason, err = s.readdress(ctx, call, facts, reason)
	} else if slices.Contains([]route.Reason{route.NotOwnThread, route.NotFollowed, route.SharedChannel, route.NotMentioned}, reason) && s.conversation.ID != "" && !facts.NeedsMention {
		var answers bool
		if _, _, answers, err = s.Asks.AnsweredBy(ctx, s.Store.Queries, s.conversation.ID, s.m); answers {
			reason = route.Answers
		}
	}
	if err == nil && !isCommand && s.mode.Elects(s.m, facts, reason) {
		reason, err = s.elect(ctx, s.mode)
	}
	if err != nil || !reason.Addresses() {
		return reason, nil, err
	}
	s.claims = route.Claims(s.m, facts) || s.m.Root && len(call.To) == 1 || reason == route.Elected

	if s.m.Sender, err = s.sender(ctx); err != nil {
		return "", nil, err
	}
	switch admitted, err := s.admits(ctx, call); {
	case err != nil:
		return "", nil, err
	case s.m.Sender.Bot:
		s.claims = false
		return route.FromBot, nil, nil
	case !admitted:
		return route.NotAllowed, s.refuse, nil
	case s.m.Late && s.row.ReceivedAt.Sub(s.m.SentAt) > staleAfter:
		return route.TooOld, s.notice(sayTooOld), nil
	}
	s.m.Text = surface.NameMentions(ctx, s.app.Surface, s.m)
	if completer, ok := s.app.Surface.(surface.Completer); ok {
		err := surface.Repeat(ctx, (*surface.Error).Temporary, func() error { return completer.Complete(ctx, &s.m) })
		if err != nil && surface.Classify(err).Final() {
			return route.Vanished, nil, nil
		} else if err != nil {
			return "", nil, err
		}
	}
	if isCommand {
		then, err := s.command(ctx, call)
		return route.Command, then, err
	}
	if s.agent.Disabled {
		return route.Disabled, s.notice(s.agent.Unavailable()), nil
	}
	if ask, err := s.unpaid(ctx, s.Store.Queries); ask != nil || err != nil {
		return route.NoLogin, ask, err
	}
	then, err := s.submit(ctx, reason)
	return reason, then, err
}

// admits applies `allow`. Where that goes by accounts, a member may still send the command that links theirs.
func (s *sorting) admits(ctx context.Context, call command.Call) (bool, error) {
	allow, sender := s.agent.Allow, s.m.Sender
	if call.Name == "link" && sender.Member && (allow.Linked || len(allow.Accounts) > 0) {
		return true, nil
	}
	return s.Accounts.Admits(ctx, s.Store.Queries, allow, sender, s.m.Thread.Surface)
}

func (s *sorting) notice(text string) effect {
	return func(ctx context.Context, tx *store.Tx) error { return s.Outbox.Notice(ctx, tx, s.app.ID, s.m, text) }
}

func (s *sorting) refusal() string {
	return fmt.Sprintf("%s is not set up to answer you. To get access, ask %s.",
		s.agent.Handle, cmp.Or(s.agent.Contact, "the person who runs Parley for this workspace"))
}

func (s *sorting) refuse(ctx context.Context, tx *store.Tx) error {
	now := time.Now()
	due, err := tx.NoteRefusal(ctx, store.NoteRefusalParams{
		App: s.app.ID, Person: s.m.Sender.ID, Now: store.At(now), QuietSince: store.At(now.Add(-refuseEvery)),
	})
	if err != nil || due == 0 {
		return err
	}
	return s.Outbox.PrivateNotice(ctx, tx, s.app.ID, s.m, s.refusal())
}

// submit passes the message to its conversation.
func (s *sorting) submit(ctx context.Context, why route.Reason) (effect, error) {
	begin, err := s.beginner(ctx)
	var rank int64
	if s.app.Surface.Limits().InOrder {
		rank = int64(slices.Index(s.m.Mentions, s.self) + 1)
	}
	return func(ctx context.Context, tx *store.Tx) error {
		c, err := begin(ctx, tx)
		if err != nil {
			return err
		}
		return s.Submit(ctx, tx, store.NewInput{Conversation: c.ID, Request: store.AnswerRequest{}, Message: s.m, Reason: why, Rank: rank})
	}, cmp.Or(err, s.yield(ctx))
}

// beginner returns what gives the thread's conversation, and begins it if need be.
// It also marks the message if outsiders can read it. A channel can be shared at any time, so that is always looked up.
func (s *sorting) beginner(ctx context.Context) (func(context.Context, *store.Tx) (store.Conversation, error), error) {
	place, err := s.PlaceOf(ctx, s.app, s.m)
	if err != nil {
		return nil, err
	}
	s.m.Public = s.m.Public || place.Outsiders
	if s.conversation.ID != "" {
		return func(context.Context, *store.Tx) (store.Conversation, error) { return s.conversation, nil }, nil
	}
	t := s.m.Thread
	return func(ctx context.Context, tx *store.Tx) (store.Conversation, error) {
		err := tx.AddConversation(ctx, store.AddConversationParams{
			ID: store.NewConversationID(), Surface: t.Surface, Workspace: t.Workspace, Channel: t.Channel, Thread: t.ID,
			Agent: s.agent.ID, App: s.app.ID, Place: cmp.Or(place.Name, t.Channel), Private: place.Private, OneShot: s.once, Now: store.Now(),
		})
		if err != nil {
			return store.Conversation{}, err
		}
		return tx.FindConversation(ctx, s.key())
	}, nil
}

func (s *sorting) key() store.FindConversationParams {
	t := s.m.Thread
	return store.FindConversationParams{Surface: t.Surface, Workspace: t.Workspace, Channel: t.Channel, Thread: t.ID, Agent: s.agent.ID}
}
