package surface

import (
	"errors"
	"time"

	"parley/internal/lib/panics"
)

// Fault is what a caller can do about a failed call.
type Fault int

const (
	// Outage passes by itself. The call may have taken effect.
	Outage Fault = iota
	// Throttled means that the call had no effect and may be repeated after RetryAfter.
	Throttled
	// Unauthorized lasts until the owner mends the app's token or scopes.
	Unauthorized
	// Gone means that the message to edit was deleted or can no longer be changed.
	Gone
	// Refused will not pass: the channel is archived, the person is unknown, the app was removed.
	Refused
)

// Error is a failed call to a surface.
type Error struct {
	Fault      Fault
	RetryAfter time.Duration
	// Err is for the log, and holds no token.
	Err error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Classify returns err as an *Error. An error of unknown kind counts as an outage,
// but a panic as a refusal, since it would happen again.
func Classify(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if panics.Is(err) {
		return &Error{Fault: Refused, Err: err}
	}
	return &Error{Fault: Outage, Err: err}
}

// Refusal is a call that will never succeed, for a reason that people can be told.
func Refusal(why string) error { return &Error{Fault: Refused, Err: RefusalError(why)} }

// RefusalError is the reason of a Refusal.
type RefusalError string

func (r RefusalError) Error() string { return string(r) }

// Explain says why a read failed, to people and agents. It gives the adapter's words only where they were written for
// people, since any other error may name a host or hold a signed address.
func Explain(err error) string {
	if why, ok := errors.AsType[RefusalError](err); ok {
		return why.Error()
	}
	switch Classify(err).Fault {
	case Unauthorized:
		return "the app's token was not accepted or lacks a permission; `parley doctor` says which"
	case Gone:
		return "it has been deleted, or is hidden from the app"
	case Refused:
		return "the service does not let the app have it"
	case Throttled:
		return "the service limits calls just now"
	case Outage:
	}
	return "the service did not answer"
}

// RefuseGone is for a Forge's methods, to which what is not there is Refused.
func RefuseGone(err error) error {
	if err == nil {
		return nil
	}
	failed := Classify(err)
	if failed.Fault == Gone {
		return &Error{Fault: Refused, Err: failed.Err}
	}
	return failed
}

func (f Fault) String() string {
	return [...]string{"outage", "throttled", "unauthorized", "gone", "refused"}[f]
}
