package jobs

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

const (
	// jobTimeout is short, because a dead node's job is tried again only once it must have ended.
	jobTimeout = 25 * time.Second
	// RetryAfter is the wait between a job's attempts.
	RetryAfter = 10 * time.Second
	// maxRunning is how many jobs a node does at once, besides its own.
	maxRunning = 32
)

// Run works on jobs until ctx ends. Jobs that are running then are cancelled.
func (r *Runner) Run(ctx context.Context) error {
	client, err := river.NewClient(r.store.Jobs, r.config())
	if err != nil {
		return fmt.Errorf("set up jobs: %w", err)
	}
	if err := r.store.AbandonJobs(ctx); err != nil && ctx.Err() == nil {
		r.log.Error("cannot take over the jobs that were cut short", "err", err)
	}
	if err := client.Start(ctx); err != nil && ctx.Err() == nil {
		return fmt.Errorf("start jobs: %w", err)
	}
	if err := r.addNodeJobs(ctx, r.node); err != nil && ctx.Err() == nil {
		r.log.Error("cannot add this node's jobs", "err", err)
	}
	r.retryNow(ctx, client)

	onClockSetBack(ctx, func() {
		if err := r.store.ForgetFuture(ctx); err != nil {
			r.log.Error("cannot check the stored times against the clock", "err", err)
		}
		// River would wait for the times that it worked out while the clock was ahead.
		client.PeriodicJobs().Clear()
		client.PeriodicJobs().AddMany(r.periodic)
		r.retryNow(ctx, client)
	})
	return client.Stop(context.WithoutCancel(ctx))
}

func (r *Runner) config() *river.Config {
	return &river.Config{
		// Polls are rare, so that an idle server is idle. A job that this node adds itself needs no poll.
		Queues: map[string]river.QueueConfig{
			river.QueueDefault: {MaxWorkers: maxRunning, FetchPollInterval: 3 * time.Second},
			nodeQueue(r.node):  {MaxWorkers: 1, FetchPollInterval: time.Minute},
			longQueue(r.node):  {MaxWorkers: maxLong, FetchPollInterval: time.Minute, FetchCooldown: 5 * time.Millisecond},
		},
		Workers:                     r.workers,
		PeriodicJobs:                r.periodic,
		MaxAttempts:                 1,
		RetryPolicy:                 steadyRetries{},
		JobTimeout:                  jobTimeout,
		RescueStuckJobsAfter:        jobTimeout + 5*time.Second,
		CompletedJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: time.Hour,
		Logger:                      slog.New(errorsOnly{r.log.Handler()}),
	}
}

// retryNow ends the wait of the jobs that have failed. Their next attempt may have been set by a clock that was ahead.
func (r *Runner) retryNow(ctx context.Context, client *river.Client[*sql.Tx]) {
	if err := retryAll(ctx, client); err != nil && ctx.Err() == nil {
		r.log.Error("cannot retry the jobs that have failed", "err", err)
	}
}

func retryAll(ctx context.Context, client *river.Client[*sql.Tx]) error {
	// River marks a job as available a few seconds before its time.
	params := river.NewJobListParams().States(rivertype.JobStateRetryable, rivertype.JobStateAvailable)
	waiting, err := client.JobList(ctx, params.First(10_000))
	if err != nil {
		return err
	}
	for _, job := range waiting.Jobs {
		if !job.ScheduledAt.After(time.Now()) {
			continue
		}
		if _, err := client.JobRetry(ctx, job.ID); err != nil {
			return err
		}
	}
	return nil
}

type steadyRetries struct{}

func (steadyRetries) NextRetry(*rivertype.JobRow) time.Time { return time.Now().Add(RetryAfter) }

// errorsOnly drops what River logs about its routine, and about being stopped.
type errorsOnly struct{ slog.Handler }

func (errorsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelError && ctx.Err() == nil
}
