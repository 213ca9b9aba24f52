package deliver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/metrics"
	"parley/internal/lib/panics"
	"parley/internal/store"
	"parley/internal/surface"
)

// source says what should be on screen.
type source interface {
	wanted(ctx context.Context) (screen, error)
	// grown is ready when wanted may have changed.
	grown() <-chan struct{}
}

// screen is one delivery's messages, in order.
type screen struct {
	views []chat.View
	// spoken, unless it is empty, is the body that a stream shows in place of the first view's.
	spoken string
	// filler fills a message that is on screen and has lost its content.
	filler chat.View
	// final is set when the views will not change again.
	final bool
	// waits is set while the turn waits for a person.
	waits bool
	// ticks is when the views next change with time alone, if they do.
	ticks time.Time
}

func (s screen) view(part int) chat.View {
	if part < len(s.views) {
		return s.views[part]
	}
	return s.filler
}

// streamed is the first view, as a stream shows it.
func (s screen) streamed() chat.View {
	v := s.view(0)
	if s.spoken != "" {
		v.Body = s.spoken
	}
	return v
}

// notice is a source that never changes.
type notice []chat.View

func (n notice) wanted(context.Context) (screen, error) {
	return screen{views: n, final: true}, nil
}

func (notice) grown() <-chan struct{} { return nil }

// writer is the one writer of a delivery's messages. It makes one call at a time, always with the newest content.
type writer struct {
	app   *app
	appID chat.AppID
	store *store.Store
	log   *slog.Logger
	id    string
	to    chat.Address

	// askedAt is zero unless an answer's first words are still to come.
	askedAt  time.Time
	parts    []part
	stream   stream
	guard    surface.PostGuard
	failures int
	retryAt  time.Time
	// quietUntil is when the next call that is not final may be made.
	quietUntil time.Time
	ticket     ticket
	// editsOnly is set when a message that cannot be edited is not worth a new one.
	editsOnly bool
	// unhurried is set when even a final edit waits for the app's budget, behind finished answers.
	unhurried bool
	// takesBack is set once the question that the delivery answers has been deleted. Nothing more is posted then.
	takesBack bool
	delivery  store.Delivery
	label     string
}

// part is a message on screen.
type part struct {
	id chat.MessageID
	// shown is the zero View when it is not known what the message holds.
	shown chat.View
	// gone is set when the message can no longer be edited, so a new message must take its place.
	gone bool
	// replaces is set on such a new message, which is never replaced in its turn.
	replaces bool
}

func (p part) isGone() bool { return p.gone }

func (o *Outbox) newWriter(a *app, d store.Delivery) *writer {
	to := d.Message.V.Address
	return &writer{
		app:   a,
		appID: d.App,
		store: o.store,
		log:   o.log.With("app", d.App, "turn", d.TurnID),
		id:    d.ID,
		to:    to,
		guard: surface.PostGuard{Surface: a.Surface, To: to, Since: d.CreatedAt.Time},

		delivery: d,
		label:    o.label.Get(),
	}
}

// resume loads the parts that an earlier writer posted. assignedAt is when this node was given the app.
func (w *writer) resume(ctx context.Context, assignedAt time.Time) error {
	w.guard.MayHaveLanded = true
	// The last post of the node that had the app before may still be on its way.
	w.retryAt = assignedAt.Add(surface.LandingTime)
	ids, err := w.store.ListPosts(ctx, w.id)
	for _, id := range ids {
		w.parts = append(w.parts, part{id: id})
	}
	return err
}

// run returns nil once the final content is on screen, and a *surface.Error if it never will be.
func (w *writer) run(ctx context.Context, src source) error {
	defer w.app.scheduler.leave(&w.ticket)
	defer w.app.scheduler.takeSlot(&w.ticket, idle)
	w.ticket.ready = make(chan struct{}, 1)
	for ctx.Err() == nil {
		want, err := w.wanted(ctx, src)
		if err != nil {
			return err
		}
		w.takeSlot(want)
		wake := want.ticks
		if time.Now().Before(w.stream.until) {
			wake = sooner(wake, w.stream.until)
		}
		c, planned := w.plan(want)
		switch {
		case planned:
			granted, askAgainAt := w.admit(c)
			if granted {
				if err := w.send(ctx, c); err != nil {
					return err
				}
				continue
			}
			wake = sooner(wake, askAgainAt)
		case want.final:
			return w.removeParts(ctx)
		default:
			w.app.scheduler.leave(&w.ticket)
		}
		select {
		case <-src.grown():
		case <-w.ticket.ready:
		case <-until(wake):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// admit reports whether c may be made now, and otherwise when to ask again, if that is known.
func (w *writer) admit(c call) (bool, time.Time) {
	g := gate{verb: c.verb}
	if c.verb == post {
		g.channel = w.to.Thread.Channel
	}
	notBefore := w.retryAt
	if c.class != final && (c.verb != post || w.failures > 0) {
		notBefore = later(notBefore, w.quietUntil)
	}
	if time.Now().Before(notBefore) {
		w.app.scheduler.leave(&w.ticket)
		return false, notBefore
	}
	if w.unhurried {
		return w.app.scheduler.ask(&w.ticket, g, words)
	}
	return w.app.scheduler.ask(&w.ticket, g, c.class)
}

// send makes a call that the scheduler granted. A fault that may pass only sets the time for the next try.
func (w *writer) send(ctx context.Context, c call) error {
	var placed part
	var err error
	if crash := panics.Run(func() { placed, err = w.perform(ctx, c) }); crash != nil {
		w.log.Error("a message could not be drawn", "err", crash)
		err = &surface.Error{Fault: surface.Refused, Err: crash}
	}
	if held := surface.NotSent(err); held != nil {
		// Only this writer's channel may be down, so the app's queues are not paused.
		w.app.scheduler.refund(&w.ticket)
		w.retryAt = time.Now().Add(held.RetryAfter)
		return nil
	}
	if err != nil {
		return w.failed(ctx, c, surface.Classify(err))
	}
	return w.succeeded(ctx, c, placed)
}

// succeeded records a call that the surface has taken.
func (w *writer) succeeded(ctx context.Context, c call, placed part) error {
	w.app.scheduler.done(&w.ticket, 0)
	w.failures = 0
	w.quietUntil = time.Now().Add(w.app.Limits().EditGap)
	if c.view.Body != "" && !w.askedAt.IsZero() {
		metrics.FirstWords.WithLabelValues(string(w.to.Thread.Surface)).Observe(time.Since(w.askedAt).Seconds())
		w.askedAt = time.Time{}
	}
	if c.part == len(w.parts) {
		w.parts = append(w.parts, part{})
	}
	before := w.parts[c.part]
	placed.replaces = before.gone || before.replaces
	w.parts[c.part] = placed
	switch c.verb {
	case edit, grow:
		return nil
	case stop:
		w.stopped()
		return nil
	case post, start:
	}
	w.app.statusLines.posted(w.to.Thread)
	if before.gone {
		w.remove(ctx, before.id)
	}
	return w.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if t := w.to.Thread; t.ID == "" {
			// Not every surface says who wrote a thread's root.
			t.ID = string(placed.id)
			if err := tx.ClaimThread(ctx, store.Lane(w.appID, t)); err != nil {
				return err
			}
		}
		return tx.SetPost(ctx, w.id, int64(c.part), placed.id)
	})
}

// remove takes back a message that has been replaced. If that fails too, the thread only has a stale note.
func (w *writer) remove(ctx context.Context, id chat.MessageID) {
	deleter, ok := w.app.Surface.(surface.Deleter)
	if !ok {
		return
	}
	if err := deleter.Delete(ctx, w.to, id); err != nil {
		w.log.Warn("a message that was replaced could not be deleted", "err", err)
	}
}

// perform returns the part as it is once the call has succeeded.
func (w *writer) perform(ctx context.Context, c call) (part, error) {
	streamer, _ := w.app.Surface.(surface.Streamer)
	switch c.verb {
	case edit:
		id := w.parts[c.part].id
		return part{id: id, shown: c.view}, w.app.Surface.(surface.Editor).Edit(ctx, w.to, id, c.view)
	case start:
		id, err := streamer.Start(ctx, *w.stream.asked, w.key(0), c.view)
		return part{id: id, shown: c.view}, err
	case grow:
		return part{id: w.parts[0].id, shown: c.view}, streamer.Append(ctx, w.openStream(), c.view)
	case stop:
		return part{id: w.parts[0].id}, streamer.Stop(ctx, w.openStream(), c.view)
	default:
		return w.post(ctx, c)
	}
}

func (w *writer) key(part int) string { return fmt.Sprintf("%s/%d", w.id, part) }

// post adds a part to the thread, or adopts it if an earlier try turns out to have landed.
func (w *writer) post(ctx context.Context, c call) (part, error) {
	key := w.key(c.part)
	if c.part < len(w.parts) {
		key += "/" + string(w.parts[c.part].id)
	}
	id, found, err := w.guard.Post(ctx, key, func() (chat.MessageID, error) { return w.app.Post(ctx, w.to, key, c.view) })
	if found {
		return part{id: id}, nil
	}
	return part{id: id, shown: c.view}, err
}

// failed sets the time for the next try, or returns an error if there is to be none.
func (w *writer) failed(ctx context.Context, c call, e *surface.Error) error {
	w.failures++
	metrics.SurfaceErrors.WithLabelValues(string(w.to.Thread.Surface), e.Fault.String()).Inc()
	wait := e.Backoff(w.failures)
	if e.Fault == surface.Throttled && c.verb != start {
		w.app.scheduler.done(&w.ticket, wait)
		return nil
	}
	w.app.scheduler.done(&w.ticket, 0)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case c.verb >= start:
		wait = w.streamFailed(c, e)
	case errors.Is(e, surface.ErrStreaming):
		// An earlier writer started the stream, or the response was lost. The stream is due to be stopped.
		w.stream.until = time.Now()
		if w.failures == 1 {
			return nil
		}
	case w.editsOnly && (e.Fault == surface.Gone || e.Fault == surface.Refused):
		return e
	case c.verb == edit && (e.Fault == surface.Gone || e.Fault == surface.Refused && c.class == final):
		w.cannotEdit(c)
		return nil
	case e.Fault == surface.Refused, e.Fault == surface.Gone:
		if c.class == final {
			return e
		}
		// Only a refusal of the final answer ends the delivery. Earlier tries grow rare, since they spend the app's limit.
		wait = 0
		w.quietUntil = time.Now().Add(5 * time.Second << min(w.failures-1, 6))
	case c.verb == edit:
		w.parts[c.part].shown = chat.View{}
	default:
		wait = max(wait, surface.LandingTime)
	}
	if w.failures == 1 {
		w.log.Warn("a message could not be sent and will be tried again", "err", e)
	}
	w.retryAt = time.Now().Add(wait)
	return nil
}

// cannotEdit has a part posted anew, once.
func (w *writer) cannotEdit(c call) {
	p := &w.parts[c.part]
	if p.replaces {
		// It was found and not known to be whole. But only final content is posted anew.
		p.shown = c.view
		return
	}
	p.gone = true
	// An earlier writer may have posted its replacement.
	w.guard.MayHaveLanded = true
}

// until returns a channel that is ready at t, or never for the zero time.
func until(t time.Time) <-chan time.Time {
	if t.IsZero() {
		return nil
	}
	return time.After(time.Until(t))
}

// sooner returns the earlier of two times, where the zero time means never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
