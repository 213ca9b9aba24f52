package audience

import (
	"cmp"
	"context"
	"errors"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/output"
	"parley/internal/pipeline/ask"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/workspace"
)

// shareFor is how long a private answer can be shared. It is within the time that a delivery's messages are known.
const shareFor = 6 * 24 * time.Hour

// CanBePrivate reports whether there is a way to answer the speaker alone. Without one, a turn gets no personal
// connection.
func (a *Audience) CanBePrivate() bool {
	_, locates := a.turn.Surface.(surface.Locator)
	return !a.fromPlatform() && (locates || a.turn.Conversation.Surface == chat.API || a.place.Direct)
}

// speakersDM is where things go that are for the speaker alone. Through the API, that is the log itself.
func (a *Audience) speakersDM(ctx context.Context) (chat.Inbound, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.dm != nil {
		return *a.dm, nil
	}
	dm := a.turn.Message
	if a.turn.Surface != nil {
		if _, locates := a.turn.Surface.(surface.Locator); !locates {
			return dm, errors.New("this surface has no private reply")
		}
		app := a.outlets.Apps.Get()[a.turn.Conversation.App]
		found, err := a.locateOn(ctx, []surface.App{app}, surface.Target{Person: string(a.turn.Message.Sender.ID)})
		if err != nil {
			return dm, err
		}
		dm = found.message
	}
	a.dm = &dm
	return dm, nil
}

// MakePrivate comes before each call to a personal connection. From then on the turn never reaches its thread, leaves
// nothing in the workspace, and reaches other hosts only with consent. In a DM none of that is needed.
func (a *Audience) MakePrivate(ctx context.Context, w workspace.Workspace) error {
	if a.place.Direct {
		return nil
	}
	if _, err := a.speakersDM(ctx); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.Private() {
		return nil
	}
	err := w.DiscardChanges(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.Hold(ctx, a.turn.ID, a.speaker(), true)
	})
	if err != nil {
		return err
	}
	if a.turn.OnPrivate != nil {
		a.turn.OnPrivate()
	}
	a.held.Store(true)
	a.private.Store(true)
	w.Worker().RestrictNetwork()
	return nil
}

// End records the turn's ending, and sends a held turn's answer and files where they belong.
func (a *Audience) End(ctx context.Context, tx store.Owned, how event.TurnEnded) error {
	if err := a.outlets.End(ctx, tx, a.turn.ID, how); err != nil {
		return err
	}
	if a.Private() {
		return a.answerPrivately(ctx, tx, how)
	}
	for _, id := range a.heldFiles {
		if err := a.outlets.Outbox.File(ctx, tx.Tx, a.turn.Conversation.App, a.turn.Message, id); err != nil {
			return err
		}
		if err := tx.SetFileReader(ctx, id, ""); err != nil {
			return err
		}
	}
	return nil
}

func (a *Audience) answerPrivately(ctx context.Context, tx store.Owned, how event.TurnEnded) error {
	app, dm := a.turn.Conversation.App, *a.dm
	if err := a.outlets.Outbox.PrivateAnswer(ctx, tx.Tx, app, dm, a.turn.ID); err != nil {
		return err
	}
	for _, id := range a.heldFiles {
		if err := a.outlets.Outbox.File(ctx, tx.Tx, app, dm, id); err != nil {
			return err
		}
	}
	if how.Ending != event.Answered || a.turn.Surface == nil {
		return nil
	}
	place := cmp.Or(a.turn.Conversation.Place, "the thread")
	offer := event.Asked{
		ID:       ask.NewID(),
		Sort:     event.Share,
		Deadline: time.Now().Add(shareFor),
		Text:     "It used your personal connection, so it is not in " + place + ", and the agent will not remember it.",
	}
	request := ask.Request{Asked: offer, Speaker: a.speaker(), Private: true, App: app, Where: dm}
	return a.outlets.Asks.Open(ctx, tx, a.turn.ID, request)
}

// Share posts a private turn's answer in its thread, once its speaker has accepted the offer to.
func (o *Outlets) Share(ctx context.Context, tx store.Owned, app chat.AppID, answer SharedAnswer) error {
	if _, err := tx.Append(ctx, "", answer.shared); err != nil {
		return err
	}
	text := answer.shared.By.Shown() + " shared this answer:\n\n" + answer.shared.Text
	return o.Outbox.Message(ctx, tx.Tx, app, answer.replyTo, text)
}

// SharedAnswer is a private turn's answer on its way to the thread.
type SharedAnswer struct {
	shared  event.Shared
	replyTo chat.Inbound
}

// ReadAnswer reads a private turn's answer for Share. That can be slow, so it is not part of the transaction.
func (o *Outlets) ReadAnswer(ctx context.Context, id chat.TurnID) (SharedAnswer, error) {
	turn, err := o.Store.GetTurn(ctx, id)
	if err != nil {
		return SharedAnswer{}, err
	}
	message, err := o.Store.TurnMessage(ctx, id)
	if err != nil {
		return SharedAnswer{}, err
	}
	summary, err := o.Store.Summary(ctx, turn.ConversationID, id, turn.FirstSeq, turn.Reader)
	if err != nil {
		return SharedAnswer{}, err
	}
	shared := event.Shared{Turn: id, By: turn.Speaker.V, Text: output.Markdown(&summary)}
	return SharedAnswer{shared: shared, replyTo: message.V}, nil
}
