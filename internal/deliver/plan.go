package deliver

import (
	"parley/internal/chat"
	"parley/internal/surface"
)

// call is a post or an edit of one part.
type call struct {
	part  int
	view  chat.View
	edit  bool
	class class
}

// plan returns the next call that brings the screen closer to what is wanted. Words go before the clock.
func (w *writer) plan(want screen) (call, bool) {
	_, edits := w.app.Surface.(surface.Editor)
	if !edits && !want.final {
		return call{}, false
	}
	var tick *call
	for i := range max(len(want.views), len(w.parts)) {
		c := call{part: i, view: want.view(i), class: words}
		var shown chat.View
		if c.edit = i < len(w.parts) && !w.parts[i].gone; c.edit {
			shown = w.parts[i].shown
		}
		if c.edit && (!edits || shown.Same(c.view)) {
			continue
		}
		switch {
		case want.final:
			c.class = final
		case shown.Body == c.view.Body && shown.Remark == c.view.Remark:
			c.class = clock
		}
		if c.class != clock || !c.edit {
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
