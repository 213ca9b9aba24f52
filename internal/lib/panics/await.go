package panics

import "context"

// Await is Catch for work that cannot be interrupted. It stops waiting when ctx ends, so that the work does not hold up
// a stopping server.
func Await(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- Catch(work) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
