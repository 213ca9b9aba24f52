package inbox

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"parley/internal/agent"
	"parley/internal/chat"
	"parley/internal/command"
	"parley/internal/route"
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
	// conversation is empty while the agent has none in this thread.
	conversation chat.ConversationID
	claims       bool
	// own is set on the echo of the app's own post.
	own bool
}

// effect is what a decision writes besides its reason.
type effect func(context.Context, *store.Tx) error

// sort decides what becomes of a stored message, and commits that together with the work it causes.
func (in *Inbox) sort(ctx context.Context, row store.Message) error {
	s := &sorting{Inbox: in, row: row, m: row.Message.V, app: in.Apps[row.App], agent: in.Agents[row.Agent]}
	reason, then, err := s.decide(ctx)
	if err != nil {
		return err
	}
	if reason.Addresses() && !s.m.Late {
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
			Unseen: s.m.Kind == chat.Post && !reason.Addresses() && reason != route.Command && !s.own,
		})
		if err == nil && s.claims {
			err = cmp.Or(tx.ClaimThread(ctx, row.Lane), tx.ReopenReplies(ctx, row.Lane))
		}
		if err == nil && then != nil {
			err = then(ctx, tx)
		}
		return err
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
	s.own = s.m.Sender.ID == facts.Self
	reason := route.Address(s.m, facts)
	if !reason.Addresses() {
		return reason, nil, nil
	}
	s.claims = route.Claims(s.m, facts)

	if s.m.Sender, err = s.sender(ctx); err != nil {
		return "", nil, err
	}
	call, isCommand := command.Parse(s.m)
	switch {
	case s.m.Sender.Bot:
		s.claims = false
		return route.FromBot, nil, nil
	case !s.agent.Allow.Admits(s.m.Sender):
		return route.NotAllowed, s.refuse, nil
	case s.m.Late && s.row.ReceivedAt.Sub(s.m.SentAt) > staleAfter:
		return route.TooOld, s.notice(sayTooOld), nil
	case isCommand && call.Name != command.Stop:
		return route.Command, s.notice(command.Unknown()), nil
	case isCommand:
		then, err := s.submit(ctx, store.InputStop, reason)
		return route.Command, then, err
	default:
		s.m.Text = surface.NameMentions(ctx, s.app.Surface, s.m)
		then, err := s.submit(ctx, store.InputMessage, reason)
		return reason, then, err
	}
}

func (s *sorting) notice(text string) effect {
	return func(ctx context.Context, tx *store.Tx) error { return s.Outbox.Notice(ctx, tx, s.app.ID, s.m, text) }
}

func (s *sorting) refuse(ctx context.Context, tx *store.Tx) error {
	now := time.Now()
	due, err := tx.NoteRefusal(ctx, store.NoteRefusalParams{
		App: s.app.ID, Person: s.m.Sender.ID, Now: store.At(now), QuietSince: store.At(now.Add(-refuseEvery)),
	})
	if err != nil || due == 0 {
		return err
	}
	text := fmt.Sprintf("%s is not set up to answer you. To get access, ask %s.",
		s.agent.Handle, cmp.Or(s.agent.Contact, "the person who runs Parley for this workspace"))
	return s.Outbox.Whisper(ctx, tx, s.app.ID, s.m, text)
}

// submit passes the message to its conversation, which it begins if need be.
func (s *sorting) submit(ctx context.Context, kind store.InputKind, why route.Reason) (effect, error) {
	var begin *store.AddConversationParams
	if s.conversation == "" {
		place, err := s.place(ctx)
		if err != nil {
			return nil, err
		}
		t := s.m.Thread
		s.conversation = store.NewConversationID()
		begin = &store.AddConversationParams{
			ID: s.conversation, Surface: t.Surface, Workspace: t.Workspace, Channel: t.Channel, Thread: t.ID,
			Agent: s.agent.ID, App: s.app.ID, Place: cmp.Or(place.Name, t.Channel), Private: place.Private, Now: store.Now(),
		}
	}
	return func(ctx context.Context, tx *store.Tx) error {
		if begin != nil {
			if err := tx.AddConversation(ctx, *begin); err != nil {
				return err
			}
		}
		return s.Submit(ctx, tx, store.AddInputParams{
			ConversationID: s.conversation, Kind: kind, Message: store.AsJSON(s.m), Reason: why,
		})
	}, nil
}
