package deliver

import (
	"context"
	"errors"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/markdown"
	"parley/internal/lib/panics"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/surface"
)

const notShown = "Something went wrong in Parley, so a message could not be shown here."

// Pending implements cluster.Work.
func (o *Outbox) Pending(ctx context.Context) ([]string, error) { return o.store.OwedLanes(ctx) }

// Do implements cluster.Work. It makes a lane's deliveries one after another.
func (o *Outbox) Do(ctx context.Context, lane string, _ <-chan struct{}) error {
	for ctx.Err() == nil {
		d, err := o.store.NextDelivery(ctx, lane)
		if store.NotFound(err) {
			return nil
		}
		if err != nil {
			return err
		}
		// An app that was taken out of the configuration gets what it is owed if it comes back.
		a, ok := o.apps.Get()[d.App]
		assignment := o.member.Assignment(cluster.App(d.App))
		if !ok || assignment == nil {
			return nil
		}
		if err := o.carryOut(ctx, a, assignment, d); err != nil {
			return err
		}
	}
	return nil
}

// carryOut makes a delivery, and records its end.
func (o *Outbox) carryOut(ctx context.Context, a *app, assignment *cluster.Assignment, d store.Delivery) error {
	var failure string
	err := panics.Catch(func() error { return o.deliver(ctx, a, assignment, d) })
	crashed := panics.Is(err)
	switch {
	case err == nil:
	case a.current.Err() != nil:
		// The app's new connection carries on.
		return nil
	case crashed:
		// Another try would panic again, and hold up the rest of the lane for ever.
		o.log.Error("a message is given up", "app", d.App, "turn", d.TurnID, "err", err)
		failure = "something went wrong in Parley"
	default:
		refusal, ok := errors.AsType[*surface.Error](err)
		if !ok || ctx.Err() != nil {
			return err
		}
		o.log.Error("the surface refused a message for good", "app", d.App, "turn", d.TurnID, "err", err)
		failure = refusal.Error()
	}
	if err := o.finish(ctx, a, d, failure, crashed); err != nil {
		return err
	}
	o.begun.Delete(d.ID)
	return nil
}

// finish records the end of a delivery together with what follows it: a long turn's closing line, or a notice in place
// of a message that crashed.
func (o *Outbox) finish(ctx context.Context, a *app, d store.Delivery, failure string, crashed bool) error {
	return o.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		// A private notice must stay private, and a notice about a notice could go on for ever.
		if crashed && d.Kind != store.DeliverPrivateNotice && d.Kind != store.DeliverNotice {
			if err := o.Notice(ctx, tx, d.App, d.Message.V, notShown); err != nil {
				return err
			}
		}
		if d.Kind == store.DeliverAnswer && failure == "" {
			if err := o.oweClosing(ctx, tx, a, d); err != nil {
				return err
			}
		}
		return tx.FinishDelivery(ctx, d.ID, failure, d.Revision)
	})
}

// deliver returns a *surface.Error when the surface will never take the delivery.
func (o *Outbox) deliver(ctx context.Context, a *app, assignment *cluster.Assignment, d store.Delivery) error {
	ctx, cancel := assignment.Bind(ctx)
	defer cancel()
	defer context.AfterFunc(a.current, cancel)()
	ctx = surface.For(ctx, surface.Writing, d.Message.V.Thread)

	// A resumed delivery may have a post on screen that no row records.
	_, begun := o.begun.LoadOrStore(d.ID, true)
	resumed := begun || d.Term != assignment.Term || d.Revision != 0
	switch d.Kind {
	case store.DeliverPrivateNotice:
		return o.notifyPrivately(ctx, a, d)
	case store.DeliverLink:
		return keepLink(ctx, a, d)
	case store.DeliverFile:
		if deleted, err := questionDeleted(ctx, o.store, d); deleted || err != nil {
			return err
		}
		return o.upload(ctx, a, d)
	case store.DeliverWithdrawal:
		return o.redrawEnding(ctx, a, d.TurnID)
	}
	w := o.newWriter(a, d)
	if resumed {
		if err := w.resume(ctx, assignment.Since); err != nil {
			return err
		}
	}
	switch d.Kind {
	case store.DeliverNotice:
		return w.run(ctx, notice(o.lines(a, d)))
	case store.DeliverRefusal:
		refusal := o.Line(d.Remark)
		refusal.Fails = true
		return w.run(ctx, notice{refusal})
	case store.DeliverClosing:
		return w.run(ctx, notice{o.closingLine(d)})
	case store.DeliverMessage:
		parts, _ := markdown.SplitUpTo(maxParts, d.Remark, a.Fits)
		return w.run(ctx, notice(bodies(o.label.Get(), parts)))
	case store.DeliverLine, store.DeliverMilestone:
		return o.writeKeptLine(ctx, w, d)
	case store.DeliverAsk:
		src, err := o.askSource(ctx, a, d)
		if err != nil {
			return err
		}
		return w.run(ctx, src)
	}
	return o.writeAnswer(ctx, w, assignment, resumed)
}

// writeAnswer shows a turn's answer as it grows, until the turn has ended.
func (o *Outbox) writeAnswer(ctx context.Context, w *writer, assignment *cluster.Assignment, resumed bool) error {
	d := w.delivery
	shownOn := w.app.Surface
	if d.Kind == store.DeliverPrivately {
		// The wrapper hides the surface's StatusIndicator, so that the DM gets no status line.
		shownOn = struct{ surface.Surface }{shownOn}
	}
	ans, err := o.follow(ctx, w.app, shownOn, d, resumed)
	if err != nil {
		return err
	}
	defer ans.unwatch()
	defer ans.statusLine.close(func() bool {
		owed, _ := o.store.CountOwed(ctx, d.Lane)
		return owed > 1
	})
	if len(w.parts) == 0 {
		w.askedAt = d.Message.V.SentAt
	}
	if !resumed && d.Kind == store.DeliverAnswer && streamable(d.Message.V) {
		w.stream.asked = &d.Message.V
	}
	if err := w.run(ctx, ans); err != nil {
		return err
	}
	if err := o.sendFiles(ctx, w, assignment, ans.sum.Files); err != nil {
		return err
	}
	return ans.addChanges(ctx, w)
}

// sendFiles makes the deliveries of an answer's files ahead of their place in the lane, where they would wait for the
// answer's summary of changes.
func (o *Outbox) sendFiles(
	ctx context.Context, w *writer, assignment *cluster.Assignment, files []event.Attached,
) error {
	for _, f := range files {
		d, err := o.store.OwedFile(ctx, w.delivery.Lane, f.ID)
		if store.NotFound(err) {
			continue
		}
		if err != nil {
			return err
		}
		if err := o.carryOut(ctx, w.app, assignment, d); err != nil {
			return err
		}
	}
	return nil
}

// lines splits a notice into messages, with its buttons on the last.
func (o *Outbox) lines(a *app, d store.Delivery) (views []chat.View) {
	for _, part := range markdown.Split(d.Remark, a.Fits) {
		views = append(views, o.Line(part))
	}
	if len(views) > 0 {
		views[len(views)-1].Buttons = d.Buttons.V
	}
	return views
}

func (o *Outbox) notifyPrivately(ctx context.Context, a *app, d store.Delivery) error {
	notifier, ok := a.Surface.(surface.PrivateNotifier)
	if !ok {
		return nil
	}
	for _, view := range o.lines(a, d) {
		notify := func() error { return notifier.NotifyPrivately(ctx, d.Message.V, view) }
		if err := surface.Repeat(ctx, (*surface.Error).Temporary, notify); err != nil {
			return surface.Classify(err)
		}
	}
	return nil
}
