package worker

import (
	"context"
	"net/http"

	"parley/internal/gateway/git"
	"parley/internal/workspace/sandbox"
)

// Inspect opens a sandbox that reaches nothing on a copy of a working tree, for as long as look runs.
// lower is the base's folder if the copy is an upper layer.
func (l *Launcher) Inspect(ctx context.Context, dir, lower string, look func(sandbox.Box) error) error {
	spec := sandbox.Spec{Dir: dir, Base: lower, Gateway: http.NotFoundHandler(), Limits: sandbox.DefaultLimits}
	box, err := l.Sandbox.Open(ctx, spec)
	if err != nil {
		return err
	}
	defer box.Close()
	box.Setenv(git.OfflineEnvironment()...)
	return look(box)
}
