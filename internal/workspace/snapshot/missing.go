package snapshot

import "errors"

// These say why a fork or a child cannot begin on another conversation's files.
var (
	// ErrNotSaved means that a turn's snapshot is still under way, or has failed and will be tried again.
	ErrNotSaved = errors.New("the working tree as that turn left it is not saved yet")
	// ErrNeverSaved means that a turn has no snapshot and will get none, while an earlier turn has one.
	ErrNeverSaved = errors.New("the working tree as that turn left it could not be saved")
	// ErrSwept means that a copy was erased before its conversation came to be.
	ErrSwept = errors.New("the original was erased meanwhile, or its files took over an hour to copy")
)
