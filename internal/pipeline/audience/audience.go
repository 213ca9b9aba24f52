// Package audience decides who may see what a turn produces, and is the only way by which any of it leaves the turn.
//
// A turn and its tools have no outbox, no way to open an ask and no right to append events. They have an Audience,
// which has those things and applies the rules each time:
//
//   - An ordinary turn is seen by its thread.
//   - A held turn is seen by its speaker alone while it runs. Whatever it sends elsewhere needs the speaker's consent.
//   - A private turn is a held turn that has used a personal connection. It never reaches the thread.
//
// boundary_test.go fails if a turn's code gains another way out.
package audience

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/lib/live"
	"parley/internal/people/account"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/children"
	"parley/internal/pipeline/deliver"
	"parley/internal/pipeline/files"
	"parley/internal/pipeline/pulls"
	"parley/internal/pipeline/schedule"
	"parley/internal/store"
	"parley/internal/surface"
)

// Outlets are a node's ways to people.
type Outlets struct {
	Store     *store.Store
	Outbox    *deliver.Outbox
	Asks      *ask.Service
	Files     *files.Manager
	Pulls     *pulls.Service
	Children  *children.Service
	Schedules *schedule.Service
	Accounts  account.Registry
	Apps      *live.Value[surface.Apps]
}

// Turn says whose audience is wanted.
type Turn struct {
	ID           chat.TurnID
	Conversation store.Conversation
	Claim        *store.Claim
	// Surface is nil for the API.
	Surface surface.Surface
	// Message is the turn's newest message, which the answer replies to.
	Message chat.Inbound
	// OnPrivate is called when the turn becomes private, before anything personal can reach it. It may be nil.
	OnPrivate func()
	Log       *slog.Logger
}

// Audience is who may see one turn. Its methods may be called concurrently.
type Audience struct {
	outlets *Outlets
	turn    Turn
	place   Place

	held, private atomic.Bool

	// mu is held while the turn becomes private, and guards the fields below.
	mu sync.Mutex
	// dm is the speaker's DM, once it has been looked up.
	dm *chat.Inbound
	// heldFiles are attachments that wait until it is known where the answer goes.
	heldFiles []string
}

// For returns the audience of a turn that is about to begin.
func (o *Outlets) For(t Turn) *Audience {
	return &Audience{outlets: o, turn: t, place: Place{
		Direct:       t.Surface != nil && t.Message.Direct,
		OpenToTeam:   !t.Conversation.Private,
		HasOutsiders: t.Message.Public,
	}}
}

// Thread is who can read the turn's thread.
func (a *Audience) Thread() Scope { return a.place.Scope() }

// Held reports whether the turn is kept from its thread for now.
func (a *Audience) Held() bool { return a.held.Load() }

// Private reports whether the turn is kept from its thread for good.
func (a *Audience) Private() bool { return a.private.Load() }

// SpeakerOnly reports whether what the turn asks is put to its speaker and nobody else.
func (a *Audience) SpeakerOnly() bool { return a.Held() || a.place.Direct }

func (a *Audience) speaker() chat.Identity {
	return a.turn.Message.Sender.ID.On(a.turn.Conversation.Surface)
}

// fromPlatform reports whether no person wrote the turn's message.
func (a *Audience) fromPlatform() bool {
	author := a.turn.Message.Author()
	return author.ID == chat.Platform.ID || author.Bot
}

// Begin has the thread follow the turn, in the transaction that stores the turn. With hold, the turn is held from its
// start wherever there is anyone to hold it from.
func (a *Audience) Begin(ctx context.Context, tx store.Owned, hold bool) error {
	if hold && !a.place.Direct && !a.fromPlatform() {
		a.held.Store(true)
		if err := tx.Hold(ctx, a.turn.ID, a.speaker(), false); err != nil {
			return err
		}
	}
	if a.turn.Message.IsTask() {
		// A child's answer goes to its parent.
		return nil
	}
	if err := a.withdrawContinue(ctx, tx); err != nil {
		return err
	}
	if err := a.announceFollowUp(ctx, tx); err != nil {
		return err
	}
	return a.outlets.Outbox.Answer(ctx, tx.Tx, a.turn.Conversation.App, a.turn.Message, a.turn.ID)
}

// withdrawContinue takes away the button that the turn before this one may have.
func (a *Audience) withdrawContinue(ctx context.Context, tx store.Owned) error {
	if a.turn.Surface == nil || a.turn.Message.Root || a.turn.Surface.Limits().Forms == chat.NoButtons {
		return nil
	}
	last, err := tx.LastTurns(ctx, tx.ID, 2)
	if err != nil || len(last) < 2 || !last[1].Continuable() {
		return err
	}
	return a.outlets.Outbox.WithdrawContinue(ctx, tx.Tx, a.turn.Conversation.App, a.turn.Message, last[1].ID)
}

// Record adds events to the turn's log, and returns the number of the last. The store marks a held turn's events with
// their reader, and streams, transcripts and search go by that mark.
func (a *Audience) Record(ctx context.Context, tx store.Owned, events ...event.Body) (seq int64, err error) {
	return tx.Append(ctx, a.turn.ID, events...)
}

// RecordReply logs a message that answered the turn's question. Everyone can read a message event, so the text of a
// held turn's answer is left to the question's outcome.
func (a *Audience) RecordReply(ctx context.Context, tx store.Owned, reply event.Message) error {
	if a.Held() {
		reply.Text = ""
	}
	_, err := a.Record(ctx, tx, reply)
	return err
}

// NoticeOnce adds a notice to the answer unless the thread has had one on that topic, and reports whether it did.
func (a *Audience) NoticeOnce(ctx context.Context, topic, text string) (told bool, err error) {
	err = a.turn.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		told, err = a.NoticeOnceIn(ctx, tx, topic, text)
		return err
	})
	return told && err == nil, err
}

// NoticeOnceIn is NoticeOnce within a transaction.
func (a *Audience) NoticeOnceIn(ctx context.Context, tx store.Owned, topic, text string) (told bool, err error) {
	return tx.NoticeOnce(ctx, a.turn.ID, topic, text)
}

// End records a turn's ending. It withdraws what the turn was asking, and gives the thread a held turn that has not
// become private. It also serves a turn that an earlier owner left running, which has no Audience.
func (o *Outlets) End(ctx context.Context, tx store.Owned, turn chat.TurnID, how event.TurnEnded) error {
	if err := o.Asks.Withdraw(ctx, tx); err != nil {
		return err
	}
	if err := tx.Release(ctx, turn); err != nil {
		return err
	}
	if err := o.Pulls.Revisit(ctx, tx.Tx, tx.ID); err != nil {
		return err
	}
	next, err := o.Children.EndTurn(ctx, tx, turn, how.Ending)
	if err != nil {
		return err
	}
	if how.Ending == event.Answered {
		how.Next = next
	}
	if how.Ending == event.Stopped {
		// The turn may have set one while it was being stopped.
		if err := tx.CancelReminderOfTurn(ctx, tx.ID, turn); err != nil {
			return err
		}
	}
	if how.Ending.Continuable() {
		advice, err := adviceFor(ctx, tx, turn)
		if err != nil {
			return err
		}
		how.Say = strings.TrimSpace(how.Say + " " + advice)
	}
	if _, err := tx.Append(ctx, turn, how); err != nil {
		return err
	}
	return tx.EndTurn(ctx, turn, how.Ending, store.Now())
}

// adviceFor says how people get on with a turn that was cut short.
func adviceFor(ctx context.Context, tx store.Owned, id chat.TurnID) (string, error) {
	c, err := tx.GetConversation(ctx, tx.ID)
	if err != nil || c.IsChild() {
		// Nobody can reply to a child.
		return "", err
	}
	turn, err := tx.GetTurn(ctx, id)
	if turn.Private {
		return event.SayAgain, err
	}
	return event.SayContinue, err
}
