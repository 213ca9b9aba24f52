package deliver

import (
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// verb is a kind of call. Each has a rate limit of its own.
type verb int

const (
	post verb = iota
	edit
	// start, grow and stop are the calls of a stream.
	start
	grow
	stop
)

// call is a change to one part.
type call struct {
	part  int
	view  chat.View
	verb  verb
	class class
}

// plan returns the next call that brings the screen closer to what is wanted. Words go before the clock.
func (w *writer) plan(want screen) (call, bool) {
	if w.stream.open() {
		return w.planStream(want)
	}
	_, edits := w.app.Surface.(surface.Editor)
	if !want.final && (!edits || slices.ContainsFunc(w.parts, part.isGone)) {
		// Each change would be another message, so only the last is shown.
		return call{}, false
	}
	var tick *call
	for i := range max(len(want.views), len(w.parts)) {
		c := call{part: i, view: want.view(i), class: words}
		var shown chat.View
		if i < len(w.parts) && !w.parts[i].gone {
			c.verb = edit
			shown = w.parts[i].shown
		}
		if c.verb == edit && (!edits || shown.Same(c.view) || c.view.Pings.ID != "") {
			continue
		}
		if c.verb == post && i >= len(want.views) {
			// A message that is gone needs no filler.
			continue
		}
		if c.verb == post && w.takesBack {
			continue
		}
		switch {
		case want.final:
			c.class = final
		case shown.Body == c.view.Body && shown.Remark == c.view.Remark && shown.Progress.Same(c.view.Progress):
			c.class = clock
		}
		if c.class != clock || c.verb == post {
			return c, true
		}
		if tick == nil {
			tick = &c
		}
	}
	if tick != nil {
		return *tick, true
	}
	return call{}, false
}
