// Package jobs runs the work that is deferred and safe to repeat, on River. Each kind of job is a type with a Kind
// method. A job is added by store.Tx.AddJob or on a schedule, and gets one attempt unless its type asks for more.
package jobs

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"parley/internal/lib/panics"
	"parley/internal/store"
)

// Runner holds the kinds of job that a node works on. They are all registered before Run.
type Runner struct {
	store *store.Store
	node  string
	log   *slog.Logger

	workers  *river.Workers
	periodic []*river.PeriodicJob
	// nodeJobs are the jobs that every node does for itself.
	nodeJobs []river.JobArgs
}

// New returns the runner for the node with this id.
func New(s *store.Store, node string, log *slog.Logger) *Runner {
	r := &Runner{store: s, node: node, log: log, workers: river.NewWorkers()}
	r.scheduleNodeJobs()
	return r
}

// Handle says how jobs of the type T are done. Any node may get such a job, and has jobTimeout for it.
func Handle[T river.JobArgs](r *Runner, do func(context.Context, T) error) {
	HandleWithin(r, jobTimeout, do)
}

// HandleWithin is Handle for jobs that may need more than jobTimeout. Whoever needs such a job done must notice if its
// node dies.
func HandleWithin[T river.JobArgs](r *Runner, timeout time.Duration, do func(context.Context, T) error) {
	river.AddWorker(r.workers, &worker[T]{do: do, timeout: timeout, log: r.log})
}

// Every has one of the nodes do a job soon after the start, and then once in each period.
func Every[T river.JobArgs](r *Runner, period time.Duration, job T, do func(context.Context) error) {
	Handle(r, func(ctx context.Context, _ T) error { return do(ctx) })
	r.Schedule(river.PeriodicInterval(period), func() river.JobArgs { return job })
}

// Schedule adds the job that next returns, at the given times and whenever River has a new leader.
// When next returns nil, nothing is added.
func (r *Runner) Schedule(times river.PeriodicSchedule, next func() river.JobArgs) {
	construct := func() (river.JobArgs, *river.InsertOpts) { return next(), nil }
	r.periodic = append(r.periodic, river.NewPeriodicJob(times, construct, &river.PeriodicJobOpts{RunOnStart: true}))
}

// worker logs a job's failure, which River would only store.
type worker[T river.JobArgs] struct {
	river.WorkerDefaults[T]
	do      func(context.Context, T) error
	timeout time.Duration
	log     *slog.Logger
}

func (w *worker[T]) Timeout(*river.Job[T]) time.Duration { return w.timeout }

func (w *worker[T]) Work(ctx context.Context, job *river.Job[T]) error {
	err := panics.Catch(func() error { return w.do(ctx, job.Args) })
	_, snoozed := errors.AsType[*river.JobSnoozeError](err)
	if err != nil && !snoozed && ctx.Err() == nil {
		w.log.Error("a job failed", "job", job.Kind, "err", err)
	}
	return err
}
