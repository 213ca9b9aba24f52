package surface

import (
	"context"
	"net/http"
	"time"

	"parley/internal/lib/retryafter"
)

// Backoff is how long to wait after a call has failed this many times in a row.
// It stays short at first, so that an answer follows a brief outage closely.
func (e *Error) Backoff(failures int) time.Duration {
	switch {
	case e.RetryAfter > 0:
		return min(e.RetryAfter, MaxPause)
	case e.Fault == Unauthorized:
		return time.Minute
	case failures > 30:
		return 30 * time.Second
	default:
		return min(125*time.Millisecond<<failures, 3*time.Second)
	}
}

// Temporary reports whether the fault goes away without anyone's help.
func (e *Error) Temporary() bool { return e.Fault == Outage || e.Fault == Throttled }

// Final reports whether the fault will not go away at all.
func (e *Error) Final() bool { return e.Fault == Refused || e.Fault == Gone }

// Retry repeats call through temporary faults, until ctx ends.
func Retry[T any](ctx context.Context, call func() (T, error)) (v T, err error) {
	err = Repeat(ctx, (*Error).Temporary, func() error {
		v, err = call()
		return err
	})
	return v, err
}

// Repeat makes a call until it succeeds, again returns false for its error, or ctx ends.
func Repeat(ctx context.Context, again func(*Error) bool, call func() error) error {
	for failures := 1; ; failures++ {
		err := call()
		if err == nil || !again(Classify(err)) {
			return err
		}
		select {
		case <-time.After(Classify(err).Backoff(failures)):
		case <-ctx.Done():
			return err
		}
	}
}

// TryBriefly repeats a call for someone who waits for it, such as an agent: twice at most, and not after a long
// throttle.
func TryBriefly(ctx context.Context, call func() error) error {
	const maxTries, longestWait = 3, 30 * time.Second
	tries := 0
	again := func(e *Error) bool {
		tries++
		return e.Temporary() && tries < maxTries && e.RetryAfter <= longestWait
	}
	return Repeat(ctx, again, call)
}

// MaxPause keeps one absurd answer, as from a proxy, from holding up an app's posts for long.
const MaxPause = time.Hour

// Pause is how long a response asks its caller to wait, or 0 if it does not say.
func Pause(h http.Header) time.Duration { return min(retryafter.Of(h, time.Now()), MaxPause) }
