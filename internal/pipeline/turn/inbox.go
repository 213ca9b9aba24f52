package turn

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/route"
	"parley/internal/gateway/connector"
	"parley/internal/lib/async"
	"parley/internal/pipeline/ask"
	"parley/internal/store"
)

// What Parley says to a message that gets no turn, or none yet.
const (
	sayWaiting   = "Waiting for the current turn to finish."
	sayDraining  = "The server is stopping. This will be answered when it is back."
	sayBusy      = "Still working on an earlier message, so this one was not taken. Send it again when the answer is in."
	sayIdle      = "Nothing is running here."
	sayForgotten = "Starting afresh: the earlier messages here are forgotten. The working tree stays."
	sayEmptied   = "Starting afresh, with an empty working tree. What is left of the damaged snapshots stays in their store."
	sayWithdrawn = "Stopped before it began."
)

// reading is one pass over a conversation's inbox.
type reading struct {
	*conversation
	// open holds the inputs that are left, the one at hand first.
	open []store.Input
	// ahead holds the messages that are waiting in front of it.
	ahead []store.Input
	// fresh is set once a turn has started. What was there by then was not sent into that turn, so it only waits.
	fresh bool
	// forgetting is set behind a !new that has to wait. What follows it belongs to the fresh memory.
	forgetting bool
}

// readInbox acts on the stored inputs, in order, until none is left that it can act on now.
func (c *conversation) readInbox(ctx context.Context) (err error) {
	r := &reading{conversation: c}
	if r.open, err = c.Store.OpenInputs(ctx, c.row.ID); slices.ContainsFunc(r.open, func(in store.Input) bool { return in.Kind == store.InputErase }) {
		return errErase
	}
	for c.held, c.behind = false, false; err == nil && len(r.open) > 0; r.open = r.open[1:] {
		switch in := r.open[0]; in.Kind {
		case store.InputStop:
			if c.running != nil && slices.ContainsFunc(r.ahead, c.interrupted) {
				// The running turn is ending already, so this is for the turn that takes over.
				return nil
			}
			err = r.stop(ctx, in)
		case store.InputResult:
			err = c.answer(ctx, in, in.Request().(store.ResultRequest).Text)
		case store.InputShare:
			err = c.share(ctx, in)
		case store.InputUndo:
			err = c.undo(ctx, in, len(r.ahead) > 0)
		case store.InputForget:
			err = c.forget(ctx, in, len(r.ahead) > 0)
			r.forgetting = r.forgetting || c.running != nil || len(r.ahead) > 0
		default:
			err = r.message(ctx, in)
		}
	}
	return err
}

func (r *reading) message(ctx context.Context, in store.Input) error {
	if taken, err := r.answerQuestion(ctx, in); taken || err != nil {
		return err
	}
	// One that is on its way into the running turn is that turn's to take.
	if r.running == nil || !slices.Contains(r.running.offered, in.ID) {
		if refusal, err := r.refusal(ctx, in.Message.V); err != nil {
			return err
		} else if refusal != "" {
			return r.reply(ctx, in, store.InputDeclined, refusal)
		}
	}
	draining, ahead := async.IsClosed(r.draining), r.ahead
	if r.running == nil && !draining && !r.moving {
		found, sign := false, r.sign
		if len(ahead) == 0 {
			var err error
			if r.behind, err = r.isBehind(ctx, in); err != nil {
				return err
			} else if sign = ""; !r.behind {
				found, sign = r.findRoom(in.Message.V)
			}
		}
		if !found {
			r.ahead = append(r.ahead, in)
			return r.hold(ctx, in, sign)
		}
		taken := r.open[:together(r.open)]
		r.open, r.fresh = r.open[len(taken)-1:], true
		return r.start(ctx, taken)
	}
	switch r.ahead = append(r.ahead, in); {
	case r.forgetting:
		return r.reply(ctx, in, store.InputWaiting, "")
	case r.fresh && r.steers():
		// Were it left waiting, a later message would be steered in ahead of it.
		return r.midTurn(ctx, in, ahead)
	case in.State == store.InputWaiting:
		return nil
	case r.moving || r.handsOver():
		return r.reply(ctx, in, store.InputWaiting, "")
	case draining:
		return r.reply(ctx, in, store.InputWaiting, sayDraining)
	case r.fresh:
		return r.reply(ctx, in, store.InputWaiting, sayWaiting)
	}
	return r.midTurn(ctx, in, ahead)
}

// answerQuestion takes a message as the answer that the running turn waits for, if it is one.
func (c *conversation) answerQuestion(ctx context.Context, in store.Input) (taken bool, err error) {
	m := in.Message.V
	if c.running == nil || !c.running.waits.Asking() || in.State != store.InputNew || in.Reason == route.Command {
		return false, nil
	}
	id, by, ok, err := c.Asks.AnsweredBy(ctx, c.Store.Queries, c.row.ID, m)
	if !ok {
		return false, err
	}
	err = c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if _, err := c.Asks.Decide(ctx, tx.Tx, id, by, ask.Decision{Action: chat.Answer, Text: m.Text}); err != nil {
			return err
		}
		err := c.running.audience.RecordReply(ctx, tx, messageEvent(m))
		return errors.Join(err, tx.SetInput(ctx, in.ID, store.InputTaken, c.running.id))
	})
	if _, late := ask.Said(err); late {
		return false, nil
	}
	return true, err
}

// together counts the messages at the front that one speaker sent in a row, to be answered in one place.
func together(open []store.Input) int {
	first := open[0].Message.V
	n := slices.IndexFunc(open, func(in store.Input) bool {
		return in.Kind != store.InputMessage || in.Message.V.Sender.ID != first.Sender.ID || in.Message.V.Via != first.Via
	})
	if n < 0 {
		return len(open)
	}
	return n
}

func (r *reading) stop(ctx context.Context, in store.Input) error {
	c := r.conversation
	if c.running == nil && len(r.ahead) > 0 {
		return r.withdraw(ctx, in)
	}
	if c.running == nil {
		return c.reply(ctx, in, store.InputTaken, sayIdle)
	}
	if m := in.Message.V; m.Late && m.SentAt.Before(c.running.asked.AskedAt) {
		// It was meant for an earlier turn.
		return c.reply(ctx, in, store.InputTaken, "")
	}
	if in.Reason == route.Command && in.Message.V.Thread.Surface == chat.API {
		// Its sender follows no turn, and so would not see the ending.
		defer c.running.end(endStopped)
		return c.answer(ctx, in, endStopped.Say)
	}
	if err := c.reply(ctx, in, store.InputTaken, ""); err != nil {
		return err
	}
	c.running.end(endStopped)
	return nil
}

// withdraw stops the messages that wait for room, or for the server's return.
func (r *reading) withdraw(ctx context.Context, stop store.Input) (err error) {
	for _, in := range r.ahead {
		err = errors.Join(err, r.reply(ctx, in, store.InputDeclined, sayWithdrawn))
	}
	r.leave()
	r.ahead, r.held, r.sign = nil, false, ""
	// A !new that waited behind them can go ahead now.
	r.Lanes.Notify(string(r.row.ID))
	return errors.Join(err, r.answer(ctx, stop, sayWithdrawn))
}

// answer puts a command's result in the log.
func (c *conversation) answer(ctx context.Context, in store.Input, text string) error {
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		_, err := tx.Append(ctx, "", event.Reply{To: in.MessageID, Text: text, Done: true})
		return cmp.Or(err, tx.SetInput(ctx, in.ID, store.InputTaken, ""))
	})
}

// forget stops the running turn, lets the messages before it have theirs, and then drops the memory.
func (c *conversation) forget(ctx context.Context, in store.Input, behind bool) error {
	if c.running != nil || behind {
		if in.State == store.InputWaiting {
			return nil
		}
		if c.running != nil {
			c.running.end(endForgotten)
		}
		return c.reply(ctx, in, store.InputWaiting, "")
	}
	c.dismiss()
	c.workspace.Release()
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		say := sayForgotten
		if gaveUp, err := tx.GiveUpDamaged(ctx); err != nil {
			return err
		} else if gaveUp {
			say = sayEmptied
		}
		seq, err := tx.Append(ctx, "", event.Reply{To: in.MessageID, Text: say, Done: true})
		return cmp.Or(err, tx.Forget(ctx, c.row.ID, seq, in.SentAt), tx.SetInput(ctx, in.ID, store.InputTaken, ""),
			c.Outbox.Notice(ctx, tx.Tx, c.row.App, in.Message.V, say))
	})
}

func (c *conversation) midTurn(ctx context.Context, in store.Input, ahead []store.Input) error {
	t := c.running
	action := route.MidTurn(c.agent.OnMessage.On(c.limits()), in.Message.V, in.Reason, t.state())
	if action == route.Steer {
		if can, err := c.canSteer(ctx, in, ahead); err != nil {
			return err
		} else if !can {
			action = route.Queue
		}
	}
	switch {
	case action == route.Queue && in.State == store.InputWaiting:
		return nil
	case t.ending():
		// Its turn is about to come, which needs no sign.
		return c.reply(ctx, in, store.InputWaiting, "")
	case action == route.Busy:
		return c.reply(ctx, in, store.InputDeclined, sayBusy)
	case action == route.Queue:
		return c.reply(ctx, in, store.InputWaiting, sayWaiting)
	}
	var sign string
	if action == route.Interrupt && together(append(ahead, in)) <= len(ahead) {
		sign = sayWaiting
	}
	if err := c.reply(ctx, in, store.InputWaiting, sign); err != nil {
		return err
	}
	if action == route.Interrupt {
		c.interrupter = in.ID
		t.end(endInterrupted)
	} else {
		t.offer(in)
	}
	return nil
}

// canSteer keeps a message from overtaking one that waits, and from reaching another person's files or connections.
func (c *conversation) canSteer(ctx context.Context, in store.Input, ahead []store.Input) (bool, error) {
	if slices.ContainsFunc(ahead, func(a store.Input) bool { return !slices.Contains(c.running.offered, a.ID) }) {
		return false, nil
	}
	// It is to be answered where it was asked.
	if in.Message.V.Via != c.running.last().Via {
		return false, nil
	}
	if in.Message.V.Sender.ID == c.running.asked.Speaker {
		return true, nil
	}
	private, err := c.hasFiles(ctx)
	return !private && !slices.ContainsFunc(c.agent.Servers, func(s connector.Server) bool { return s.Personal != "" }), err
}

func (c *conversation) interrupted(in store.Input) bool {
	return in.ID == c.interrupter && c.running.ending()
}

func (c *conversation) steers() bool { return c.agent.OnMessage.On(c.limits()) == route.Steer }

func (c *conversation) limits() chat.Limits {
	if c.surface == nil {
		return chat.Limits{Steers: true}
	}
	return c.surface.Limits()
}

// reply moves an input to a new state, and says so unless text is empty.
func (c *conversation) reply(ctx context.Context, in store.Input, state store.InputState, text string) error {
	if in.State == state && text == "" {
		return nil
	}
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := tx.SetInput(ctx, in.ID, state, ""); err != nil || text == "" {
			return err
		}
		said := event.Reply{To: in.MessageID, Text: text, Waiting: state == store.InputWaiting}
		if _, err := tx.Append(ctx, "", said); err != nil {
			return err
		}
		return c.Outbox.Notice(ctx, tx.Tx, c.row.App, in.Message.V, text)
	})
}
