package schedule

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"parley/internal/pipeline/trigger"
	"parley/internal/store"
	"parley/internal/store/jobs"
)

// TickJob does all that is due. Any number of nodes may do such a job at once.
type TickJob struct{ trigger.Minute }

// Kind implements river.JobArgs.
func (TickJob) Kind() string { return "follow_user_schedules" }

// Register gives the runner the jobs of schedules and reminders.
func (s *Service) Register(r *jobs.Runner) {
	jobs.Handle(r, s.Tick)
	jobs.Handle(r, s.beginRun)
	jobs.Handle(r, s.remind)
	r.Schedule(trigger.EveryMinute{}, s.nextTickJob)
}

// nextTickJob returns nil if nothing needs the clock.
func (s *Service) nextTickJob() river.JobArgs {
	// River gives this no context, and waits for it.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	job := TickJob{trigger.ThisMinute()}
	if awaits, err := s.Store.AwaitsTime(ctx); err == nil && !awaits {
		return nil
	}
	return job
}

// Tick does a TickJob. What fails is logged, and tried again by the next minute's.
func (s *Service) Tick(ctx context.Context, job TickJob) error {
	if err := s.tendRuns(ctx); err != nil {
		return err
	}
	if err := s.fireDue(ctx, job.Now()); err != nil {
		return err
	}
	return s.remindDue(ctx, job.Now())
}

// tendRuns closes the runs that have ended, and has those begun that have not.
func (s *Service) tendRuns(ctx context.Context) error {
	open, err := s.Store.OpenScheduleRuns(ctx)
	for _, run := range open {
		s.attempt(ctx, run.ScheduleID, func(ctx context.Context, tx *store.Tx) error {
			if run.ConversationID == "" {
				return tx.AddJob(ctx, beginRunJob{Run: run.ID}, nil)
			}
			_, err := s.isRunning(ctx, tx, run.ScheduleID)
			return err
		})
	}
	return err
}

func (s *Service) fireDue(ctx context.Context, now time.Time) error {
	active, err := s.Store.ActiveSchedules(ctx)
	for _, row := range active {
		times, err := timetableOf(row.Cron, row.Zone)
		if err != nil {
			s.Log.Error("cannot read a schedule", "schedule", row.ID, "err", err)
			continue
		}
		tick := trigger.Due(times, row.FiredAt.Time, now)
		if tick.IsZero() {
			continue
		}
		s.attempt(ctx, row.ID, func(ctx context.Context, tx *store.Tx) error { return s.fire(ctx, tx, row.ID, tick) })
	}
	return err
}

// fire adds a run for a tick, unless another node has.
func (s *Service) fire(ctx context.Context, tx *store.Tx, id string, tick time.Time) error {
	// The last run's end may pause the schedule, so that comes first.
	busy, err := s.isRunning(ctx, tx, id)
	if err != nil {
		return err
	}
	row, err := tx.LockUserSchedule(ctx, id)
	if store.NotFound(err) {
		return nil
	}
	if err != nil || row.Paused != "" {
		return err
	}
	claimed, err := tx.ClaimTick(ctx, tickKey(id), store.At(tick))
	if err != nil || claimed == 0 {
		return err
	}
	run := store.ScheduleRun{ScheduleID: id}
	if busy {
		run.Outcome, run.Cause = store.RunSkipped, "the run before it was still going"
	}
	return addRun(ctx, tx, run, tick)
}

// attempt keeps one row's failure from holding up the others.
func (s *Service) attempt(ctx context.Context, id string, write func(context.Context, *store.Tx) error) {
	if err := s.Store.Write(ctx, write); err != nil && ctx.Err() == nil {
		s.Log.Error("cannot follow a schedule or a reminder", "id", id, "err", err)
	}
}
