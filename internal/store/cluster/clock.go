package cluster

import (
	"context"
	"time"
)

// clockGlance is how often the clock is looked at, and the smallest step back that counts.
const clockGlance = time.Minute

// onClockSetBack calls f each time that the wall clock has stepped back, until ctx ends.
func onClockSetBack(ctx context.Context, f func()) {
	for before := time.Now(); ; {
		select {
		case <-time.After(clockGlance):
		case <-ctx.Done():
			return
		}
		now := time.Now()
		passed, shown := now.Sub(before), now.Round(0).Sub(before.Round(0))
		if passed-shown >= clockGlance {
			f()
		}
		before = now
	}
}
