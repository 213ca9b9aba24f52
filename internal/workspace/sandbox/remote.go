package sandbox

import (
	"context"
	"errors"
	"io"
)

// Remote is a Box on another machine. It begins with a copy of the files in Spec.Dir, which then falls behind until
// Fetch or Close. Close fails with a *Lost if it could not fetch.
type Remote interface {
	Box
	// Fetch brings the working tree and the home folder in Spec.Dir up to date. After Close it fails if Close did.
	Fetch(ctx context.Context) error
	// Upload is WriteFile for content of any size.
	Upload(ctx context.Context, place Place, name string, content io.Reader) error
	// Ended is closed once the box has been stopped, or has been lost.
	Ended() <-chan struct{}
}

// ErrNotFetched marks a save that has failed in Fetch, so that the changes are only in the Remote.
var ErrNotFetched = errors.New("the changes are only in the sandbox")

// Lost means that a Remote has gone with all that changed in it since the last Fetch.
type Lost struct {
	// Cause completes a sentence that ends in "because". It names nothing of the server's, so anyone may read it.
	Cause string
	Err   error
}

func (l *Lost) Error() string {
	return "the sandbox was lost because " + l.Cause + ": " + l.Err.Error()
}

func (l *Lost) Unwrap() error { return l.Err }
