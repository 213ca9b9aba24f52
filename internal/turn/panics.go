package turn

import (
	"context"

	"parley/internal/panics"
)

// workOrFail is work, except that a panic only fails this turn.
func (t *turn) workOrFail(ctx context.Context) (how ending, err error) {
	crash := panics.Run(func() { how, err = t.work(ctx) })
	if crash == nil {
		return how, err
	}
	// The worker may be half started, or in the middle of a prompt.
	t.end(endBroken)
	t.dismiss()
	return endBroken, crash
}

// crashed fails the turn after a panic in something that ran for it on another goroutine.
func (t *turn) crashed(err error) {
	t.log.Error("turn failed", "err", err)
	t.end(endBroken)
}
