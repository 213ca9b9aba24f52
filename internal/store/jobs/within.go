package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"
)

// HandleWithin is Handle for jobs that may need more than jobTimeout. Whoever needs such a job done must notice if its
// node dies.
func HandleWithin[T river.JobArgs](r *Runner, timeout time.Duration, do func(context.Context, T) error) {
	river.AddWorker(r.workers, &worker[T]{do: do, timeout: timeout, log: r.log})
}
