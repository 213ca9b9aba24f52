// Package bell holds the two ways in which Parley uses a channel without waiting on it.
package bell

import "context"

// Ring tells the reader of a channel with room for one that there is something to look at. Rings do not add up.
func Ring(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Closed reports whether a channel that is never sent on has been closed.
func Closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Within returns a context that also ends with another.
func Within(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(other, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
