// Package steer gives a turn's agent the messages and the edits that come while it works.
package steer

import (
	"slices"
	"sync"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/store"
)

// maxOffers bounds the messages on their way into a turn. Any more wait for the next.
const maxOffers = 32

// Line carries messages and edits from a conversation's loop to its turn.
type Line struct {
	offers chan store.Input
	// offered has the ids of all the offers. Only the loop uses it.
	offered []string
	edits   edits
}

// NewLine returns the line of one turn.
func NewLine() *Line {
	return &Line{offers: make(chan store.Input, maxOffers), edits: edits{arrived: make(chan struct{}, 1)}}
}

// Offer puts a waiting message on its way, if there is room.
func (l *Line) Offer(input store.Input) {
	select {
	case l.offers <- input:
		l.offered = append(l.offered, input.ID)
	default:
	}
}

// Offered lists the ids of the messages that have been put on their way.
func (l *Line) Offered() []string { return l.offered }

// edits holds a turn's messages that have been edited since the agent was last told, as they now read.
type edits struct {
	arrived chan struct{}

	mu      sync.Mutex
	pending []chat.Inbound
	closed  bool
}

// Edit says that one of the turn's messages now reads as m. It reports false if the turn takes no more edits.
func (l *Line) Edit(m chat.Inbound) bool {
	e := &l.edits
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return false
	}
	e.pending = slices.DeleteFunc(e.pending, func(older chat.Inbound) bool { return older.ID == m.ID })
	e.pending = append(e.pending, m)
	async.Notify(e.arrived)
	return true
}

func (e *edits) take() []chat.Inbound {
	e.mu.Lock()
	defer e.mu.Unlock()
	taken := e.pending
	e.pending = nil
	return taken
}

// putBack makes an edit pending again, unless a newer one of its message is.
func (e *edits) putBack(m chat.Inbound) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.ContainsFunc(e.pending, func(newer chat.Inbound) bool { return newer.ID == m.ID }) {
		e.pending = slices.Insert(e.pending, 0, m)
	}
	async.Notify(e.arrived)
}

// close takes no more edits, unless one is pending. It reports whether it has closed.
func (e *edits) close() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = len(e.pending) == 0
	return e.closed
}
