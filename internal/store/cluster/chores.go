package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"parley/internal/store"
)

// Chore is something to do again and again, on one node. It must be safe to repeat.
type Chore struct {
	Name  string
	Every time.Duration
	Do    func(context.Context) error
}

type choreArgs struct {
	Name string `json:"name"`
}

func (choreArgs) Kind() string { return "chore" }

// RunChores does each chore as a River job, at the start and then on its schedule, until ctx ends.
func RunChores(ctx context.Context, s *store.Store, log *slog.Logger, chores ...Chore) error {
	byName := map[string]Chore{}
	var schedule []*river.PeriodicJob
	for _, c := range chores {
		byName[c.Name] = c
		schedule = append(schedule, river.NewPeriodicJob(river.PeriodicInterval(c.Every),
			func() (river.JobArgs, *river.InsertOpts) { return choreArgs{c.Name}, nil },
			&river.PeriodicJobOpts{RunOnStart: true}))
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[choreArgs]) error {
		c, ok := byName[job.Args.Name]
		if !ok {
			return nil
		}
		err := c.Do(ctx)
		if err != nil && ctx.Err() == nil {
			log.Error("chore failed", "chore", c.Name, "err", err)
		}
		return err
	}))

	client, err := river.NewClient(s.Jobs, &river.Config{
		Queues:       map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: len(chores)}},
		Workers:      workers,
		PeriodicJobs: schedule,
		// The next tick is the retry.
		MaxAttempts:                 1,
		JobTimeout:                  25 * time.Second,
		RescueStuckJobsAfter:        30 * time.Second,
		CompletedJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: time.Hour,
		// No chore is urgent, and an idle server should be idle.
		FetchPollInterval: 3 * time.Second,
		PollOnly:          true,
		Logger:            slog.New(errorsOnly{log.Handler()}),
	})
	if err != nil {
		return fmt.Errorf("set up jobs: %w", err)
	}
	if err := client.Start(ctx); err != nil && ctx.Err() == nil {
		return fmt.Errorf("start jobs: %w", err)
	}
	onClockSetBack(ctx, func() {
		if err := s.ForgetFuture(ctx); err != nil {
			log.Error("cannot check the stored times against the clock", "err", err)
		}
		// River would wait for the times that it worked out while the clock was ahead.
		client.PeriodicJobs().Clear()
		client.PeriodicJobs().AddMany(schedule)
	})
	return client.Stop(context.WithoutCancel(ctx))
}

// errorsOnly drops River's account of its ordinary day, and of being stopped.
type errorsOnly struct{ slog.Handler }

func (errorsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelError && ctx.Err() == nil
}
