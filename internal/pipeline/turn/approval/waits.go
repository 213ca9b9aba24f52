package approval

import (
	"sync/atomic"

	"parley/internal/lib/async"
)

// Waits counts what a turn is waiting for besides its agent. That time is not the agent's silence, and an open ask
// changes what a new message does. Its methods may be called concurrently.
type Waits struct {
	all, asks, approvals atomic.Int32
	ended                chan struct{}
	cut                  atomic.Bool
}

// NewWaits returns a count of none.
func NewWaits() *Waits { return &Waits{ended: make(chan struct{}, 1)} }

// Begin counts one wait until done is called.
func (w *Waits) Begin() (done func()) {
	w.all.Add(1)
	return func() {
		async.Notify(w.ended)
		w.all.Add(-1)
	}
}

// Ended is ready after a wait has ended.
func (w *Waits) Ended() <-chan struct{} { return w.ended }

// None reports whether nothing is being waited for, and every end has been received from Ended.
func (w *Waits) None() bool { return w.all.Load() == 0 && len(w.ended) == 0 }

// Cut is called as the turn is being ended.
func (w *Waits) Cut() {
	if w.Asking() {
		w.cut.Store(true)
	}
}

// WereCut reports whether the turn's end took back a question or an approval.
func (w *Waits) WereCut() bool { return w.cut.Load() }

// Asking reports whether a question or an approval is open.
func (w *Waits) Asking() bool { return w.asks.Load() > 0 }

// Approving reports whether an approval is open.
func (w *Waits) Approving() bool { return w.approvals.Load() > 0 }
