// Package async has the small operations on channels and contexts that the standard library lacks.
package async

import "context"

// Notify tells the reader of a channel with room for one that there is something to look at. It never blocks, and
// notifications do not add up.
func Notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// IsClosed reports whether a channel that is never sent on has been closed.
func IsClosed(c <-chan struct{}) bool {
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
