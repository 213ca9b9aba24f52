package inbox

import (
	"cmp"
	"context"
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
	// Fired is when a trigger asked for the wake, if one did. An earlier try may then have posted the root.
	Fired time.Time
	// Scheduled is set if that trigger is a schedule.
	Scheduled bool
	// Cause is zero unless that trigger reacts to something.
	Cause chat.Occurrence
}

// isRun reports whether a trigger asked for the wake. A run's conversation is one-shot.
func (w Wake) isRun() bool { return !w.Fired.IsZero() }

// message is the wake as its agent gets it.
func (w Wake) message() chat.Inbound {
	m := chat.Inbound{
		Address: w.To,
		ID:      w.ID,
		Kind:    chat.Post,
		Sender:  chat.Platform,
		Text:    w.Text,
		Direct:  w.Direct,
		Root:    w.To.Thread.ID == "",
	}
	cause := w.Cause.Post
	if w.isRun() {
		m.Sender = chat.Trigger
		m.Scheduled = w.Scheduled
		m.About = cause.About
		m.Work = cause.Work
		m.Omitted = w.Cause.OmittedElsewhere()
	}
	if w.To == cause.Address {
		m.Public = cause.Public
		m.Place = cause.Place
		m.Files, m.Omitted = cause.Files, cause.Omitted
	} else {
		// No delivery describes the channel, so it is private unless its surface can look it up.
		m.Place.Private = true
	}
	return m
}

// Wake stores a wake in its conversation. A new thread opens with the text, so that people see what was asked.
func (in *Inbox) Wake(ctx context.Context, w Wake) (store.Conversation, error) {
	w.Text = in.Masker.MaskInput(w.Text)
	return in.wake(ctx, w, w.message())
}

// BeginRun is Wake for the message of a person's schedule. On the API, where app has only its Agent, nothing is posted.
func (in *Inbox) BeginRun(
	ctx context.Context, app surface.App, m chat.Inbound, due time.Time,
) (store.Conversation, error) {
	m.FollowUp.Say = in.Masker.MaskInput(m.FollowUp.Say)
	return in.wake(ctx, Wake{App: app, To: m.Address, ID: m.ID, Text: m.FollowUp.Say, Fired: due}, m)
}

func (in *Inbox) wake(ctx context.Context, w Wake, m chat.Inbound) (c store.Conversation, err error) {
	earlier, err := in.Store.FindInputs(ctx, w.ID)
	if err != nil {
		return c, err
	}
	if len(earlier) > 0 {
		return in.Store.GetConversation(ctx, earlier[0].Input.ConversationID)
	}
	row, err := in.placeWake(ctx, w, &m)
	if err != nil {
		return c, err
	}
	row.OneShot = w.isRun()
	m.SentAt = time.Now()
	err = in.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		c, err = beginConversation(ctx, tx, row)
		if err != nil {
			return err
		}
		if m.Root {
			if err := tx.ClaimThread(ctx, store.Lane(w.App.ID, m.Thread)); err != nil {
				return err
			}
		}
		return in.Submit(ctx, tx, store.NewInput{
			Conversation: c.ID, Request: store.AnswerRequest{}, Message: m, Reason: route.Woken,
		})
	})
	return c, err
}

// placeWake gives a wake's message its thread, and returns the conversation that it would begin there.
func (in *Inbox) placeWake(ctx context.Context, w Wake, m *chat.Inbound) (store.AddConversationParams, error) {
	switch {
	case m.Thread.Surface == chat.API:
		id := store.ConversationIDFor(string(w.ID))
		m.Thread.ID = string(id)
		row := newConversation("", w.App.Agent, m.Thread, chat.Place{Name: "schedule"})
		row.ID = id
		return row, nil
	case m.Root:
		root, err := in.postRoot(ctx, w)
		if err != nil {
			return store.AddConversationParams{}, err
		}
		m.Thread.ID = string(root)
	case w.isRun():
		// A run has a conversation of its own, also in a thread that has one.
		m.Thread.ID += "/" + string(w.ID)
	}
	place, err := in.locate(ctx, w.App, m)
	return newConversation(w.App.ID, w.App.Agent, m.Thread, place), err
}

// postRoot begins a wake's thread.
func (in *Inbox) postRoot(ctx context.Context, w Wake) (chat.MessageID, error) {
	key := string(w.ID)
	view := in.Outbox.Line(chat.Clip(strings.TrimSpace(w.Cause.Title+"\n"+w.Text), maxShown))
	post := func() (chat.MessageID, error) { return w.App.Surface.Post(ctx, w.To, key, view) }
	guard := surface.PostGuard{
		Surface: w.App.Surface, To: w.To, Since: cmp.Or(w.Fired, time.Now()), MayHaveLanded: w.isRun(),
	}
	return surface.Retry(ctx, func() (chat.MessageID, error) {
		id, _, err := guard.Post(ctx, key, post)
		return id, err
	})
}
