package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"parley/internal/store"
)

const (
	// maxLong is high, because long jobs take turns among themselves, so that an urgent one can pass the others.
	maxLong = 1000
	// LongTimeout bounds a long job, with its wait for a turn.
	LongTimeout = 12 * time.Hour
)

func longQueue(node string) string { return nodeQueue(node) + "_long" }

// HandleLong says how jobs of the type T are done, which may take hours. They are added with AddLong.
func HandleLong[T river.JobArgs](r *Runner, do func(context.Context, T) error) {
	HandleWithin(r, LongTimeout, do)
}

// AddLong adds a job for one node. The job is not tried again if that node dies, so whoever needs it must notice that.
func AddLong(ctx context.Context, tx *store.Tx, node string, job river.JobArgs) error {
	return tx.AddJob(ctx, job, &river.InsertOpts{Queue: longQueue(node)})
}
