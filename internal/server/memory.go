package server

import (
	"context"
	"runtime/debug"
	"time"
)

// returnMemory gives back what a start or a burst has left. An idle Go program keeps it for minutes,
// and with a heap this small a collection takes about a millisecond.
func returnMemory(ctx context.Context) error {
	for {
		select {
		case <-time.After(10 * time.Second):
			debug.FreeOSMemory()
		case <-ctx.Done():
			return nil
		}
	}
}
