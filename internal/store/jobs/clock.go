package jobs

import (
	"context"
	"time"
)

// clockCheckEvery is how often the clock is looked at, and the smallest step back that counts.
const clockCheckEvery = time.Minute

// onClockSetBack calls f each time that the wall clock has stepped back, until ctx ends.
// This check cannot be a job, because River's own timers go by the wall clock.
func onClockSetBack(ctx context.Context, f func()) {
	before := time.Now()
	for {
		select {
		case <-time.After(clockCheckEvery):
		case <-ctx.Done():
			return
		}
		now := time.Now()
		monotonic := now.Sub(before)
		wall := now.Round(0).Sub(before.Round(0))
		if monotonic-wall >= clockCheckEvery {
			f()
		}
		before = now
	}
}
