package deliver

import (
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// stream is an answer's first message while its text only grows. Any other change stops the stream, and edits
// carry on.
type stream struct {
	// asked is the message that the stream would answer. It is nil once the chance to start has passed.
	asked *chat.Inbound
	// until is when the stream must stop. It is zero unless the message is a stream, or is about to be posted as one.
	until time.Time
}

func (s stream) open() bool { return !s.until.IsZero() }

// streamable reports whether the thread of m is its sender's alone so far, since others may not see a stream move.
func streamable(m chat.Inbound) bool {
	return m.Thread.ID != "" && (m.Direct || m.Root && m.Sender.Member)
}

// takeSlot tells the scheduler which budget the writer draws on, and accepts a stream for a first post.
func (w *writer) takeSlot(want screen) {
	if w.stream.asked != nil && len(want.views) > 0 && len(w.parts) == 0 && !w.stream.open() {
		if w.grows(chat.View{}, want) && w.app.scheduler.offerStream(&w.ticket) {
			w.stream.until = time.Now().Add(w.app.Limits().StreamLasts)
		} else {
			w.stream = stream{}
		}
	}
	switch {
	case w.stream.open():
		w.app.scheduler.takeSlot(&w.ticket, streaming)
	case len(want.views) > 0 && !want.final && !want.waits:
		w.app.scheduler.takeSlot(&w.ticket, editing)
	default:
		w.app.scheduler.takeSlot(&w.ticket, idle)
	}
}

// grows reports whether a stream can show what is wanted. An open stream looks like work, so it cannot show waiting.
func (w *writer) grows(from chat.View, want screen) bool {
	s, ok := w.app.Surface.(surface.Streamer)
	v := want.streamed()
	return ok && v.Live && v.Remark == "" && len(v.Facts) == 0 && !want.waits && s.Grows(from, v)
}

// planStream is plan while the stream is open.
func (w *writer) planStream(want screen) (call, bool) {
	c := call{verb: start, view: want.streamed(), class: words}
	if len(w.parts) == 0 {
		return c, true
	}
	shown := w.parts[0].shown
	switch {
	case !time.Now().Before(w.stream.until) || !w.grows(shown, want):
		return call{verb: stop, view: c.view, class: final}, true
	case shown.Body == c.view.Body && shown.Progress.Same(c.view.Progress):
		c.class = clock
	}
	c.verb = grow
	return c, !shown.Same(c.view)
}

func (w *writer) openStream() surface.Stream {
	return surface.Stream{In: w.to, ID: w.parts[0].id, Key: w.key(0), Shown: w.parts[0].shown}
}

func (w *writer) stopped() {
	w.stream = stream{}
	w.app.statusLines.posted(w.to.Thread)
}

// streamFailed returns how long to wait after a call to a stream has failed.
func (w *writer) streamFailed(c call, e *surface.Error) time.Duration {
	switch {
	case c.verb == start:
		// An ordinary post takes its place.
		w.stream = stream{}
		w.guard.Failed(e)
		if w.guard.MayHaveLanded {
			return surface.LandingTime
		}
		return 0
	case c.verb == stop && e.Final():
		// The surface, or a person, has stopped it already.
		w.stopped()
	default:
		w.stream.until = time.Now()
	}
	w.parts[0].shown = chat.View{}
	if e.Final() {
		return 0
	}
	return e.Backoff(w.failures)
}
