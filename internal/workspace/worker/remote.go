package worker

import (
	"context"

	"parley/internal/workspace/sandbox"
)

// Remote is the worker's box if that is on another machine, and else nil.
func (w *Worker) Remote() sandbox.Remote {
	remote, _ := w.Box.(sandbox.Remote)
	return remote
}

// Fetch returns once the worker's folder on this machine has the sandbox's files as they are.
func (w *Worker) Fetch(ctx context.Context) error {
	if remote := w.Remote(); remote != nil {
		return remote.Fetch(ctx)
	}
	return nil
}
