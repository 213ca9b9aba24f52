package turn

import (
	"context"

	"parley/internal/lib/panics"
	"parley/internal/runtime"
)

// aside runs what may wait for a person, so that the turn goes on reading the agent's events.
func (t *turn) aside(f func(context.Context)) {
	t.asides.Go(func() {
		defer t.waits.Begin()()
		if err := panics.Run(func() { f(t.ctx) }); err != nil {
			t.crashed(err)
		}
	})
}

// permit decides a call of one of the runtime's own tools.
func (t *turn) permit(w runtime.Wants) {
	if t.approvals.AllowsBuiltIn(w.Tool) {
		w.Answer(nil)
		return
	}
	t.aside(func(ctx context.Context) { t.approvals.DecideBuiltIn(ctx, w) })
}

func (t *turn) relay(a runtime.Asks) {
	t.aside(func(ctx context.Context) { t.approvals.Relay(ctx, a) })
}
