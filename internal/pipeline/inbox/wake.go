package inbox

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
	"parley/internal/surface"
)

// maxShown is how much of a wake's text opens its thread.
const maxShown = 800

// Wake is the platform's message to an agent.
type Wake struct {
	App surface.App
	// To has no thread's id if a thread is to be begun.
	To     chat.Address
	Direct bool
	// ID makes a repeat add nothing.
	ID   chat.MessageID
	Text string
	// Fired is when a trigger asked for it, if one did. An earlier try may then have posted the root.
	Fired time.Time
	// Cause is the zero one unless that trigger reacts to something.
	Cause chat.Occurrence
}

// Wake stores a wake in its conversation. A new thread opens with the text, so that people see what was asked.
func (in *Inbox) Wake(ctx context.Context, w Wake) (c store.Conversation, err error) {
	if earlier, err := in.Store.FindInputs(ctx, w.ID); err != nil {
		return c, err
	} else if len(earlier) > 0 {
		return in.Store.GetConversation(ctx, earlier[0].Input.ConversationID)
	}
	m := chat.Inbound{
		Address: w.To, ID: w.ID, Kind: chat.Post, Sender: chat.Platform, Text: in.Masker.MaskInput(w.Text), Direct: w.Direct, Root: w.To.Thread.ID == "",
	}
	s := &sorting{Inbox: in, m: m, app: w.App, agent: in.Agents.Get()[w.App.Agent], once: !w.Fired.IsZero()}
	if s.once {
		s.m.Sender, s.m.About, s.m.Work = chat.Trigger, w.Cause.Post.About, w.Cause.Post.Work
	}
	if w.To == w.Cause.Post.Address {
		s.m.Public, s.m.Place = w.Cause.Post.Public, w.Cause.Post.Place
	} else {
		// No delivery describes the channel, so it is private unless its surface can look it up.
		s.m.Place.Private = true
	}
	if s.once && !m.Root {
		// A run has a conversation of its own, also in a thread that has one.
		s.m.Thread.ID += "/" + string(w.ID)
	}
	if m.Root {
		root, err := s.open(ctx, w.Fired, strings.TrimSpace(w.Cause.Title+"\n"+m.Text))
		if err != nil {
			return c, err
		}
		s.m.Thread.ID = string(root)
	}
	s.m.SentAt = time.Now()
	begin, err := s.beginner(ctx)
	if err != nil {
		return c, err
	}
	err = in.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if c, err = begin(ctx, tx); err != nil {
			return err
		}
		if m.Root {
			err = tx.ClaimThread(ctx, store.Lane(w.App.ID, s.m.Thread))
		}
		return errors.Join(err, in.Submit(ctx, tx, store.NewInput{Conversation: c.ID, Request: store.AnswerRequest{}, Message: s.m, Reason: route.Woken}))
	})
	return c, err
}

// open posts the root. After a try that may have landed, it looks before it posts again.
func (s *sorting) open(ctx context.Context, fired time.Time, text string) (chat.MessageID, error) {
	key, view := string(s.m.ID), s.Outbox.Line(chat.Clip(text, maxShown))
	post := func() (chat.MessageID, error) { return s.app.Surface.Post(ctx, s.m.Address, key, view) }
	guard := surface.PostGuard{Surface: s.app.Surface, To: s.m.Address, Since: cmp.Or(fired, time.Now()), MayHaveLanded: !fired.IsZero()}
	return surface.Retry(ctx, func() (chat.MessageID, error) {
		id, _, err := guard.Post(ctx, key, post)
		return id, err
	})
}
