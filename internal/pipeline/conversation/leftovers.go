package conversation

import (
	"context"
	"math"
	"math/rand/v2"
	"time"
)

const (
	// leftoverBatch is how many conversations' files are seen to at once, and leftoverPause how long they get.
	leftoverBatch = 100
	leftoverPause = 10 * time.Second
)

// Leftovers wakes the conversations that have a working copy here, or should have, so that it is saved or removed.
func (r *Runner) Leftovers(ctx context.Context) error {
	awake, err := r.services.Workspaces.Awake(ctx)
	if err != nil {
		return err
	}
	for _, i := range rand.Perm(len(awake))[:min(len(awake), leftoverBatch)] {
		r.Lanes.Notify(string(awake[i]))
	}
	return r.retryUnsaved(ctx)
}

// retryUnsaved goes on for as long as each batch leaves fewer conversations unsaved.
func (r *Runner) retryUnsaved(ctx context.Context) error {
	before := int64(math.MaxInt64)
	for {
		ids, err := r.services.Store.UnsavedConversations(ctx, r.services.Member.ID, leftoverBatch)
		if err != nil || len(ids) == 0 {
			return err
		}
		left, err := r.services.Store.CountUnsaved(ctx)
		if err != nil || left >= before {
			return err
		}
		for _, id := range ids {
			r.Lanes.Notify(string(id))
		}
		select {
		case <-time.After(leftoverPause):
			before = left
		case <-ctx.Done():
			return nil
		}
	}
}
