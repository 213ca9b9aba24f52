package trigger

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"parley/internal/agent"
	"parley/internal/domain/timetable"
	"parley/internal/store"
)

// FollowJob fires the ticks that are due. Any number of nodes may do such a job at once.
type FollowJob struct{ Minute }

// Kind implements river.JobArgs.
func (FollowJob) Kind() string { return "follow_schedules" }

// nextFollowJob returns nil if no agent has a schedule.
func (t *Triggers) nextFollowJob() river.JobArgs {
	for _, a := range t.Agents.Get() {
		if len(a.Schedules) > 0 {
			return FollowJob{ThisMinute()}
		}
	}
	return nil
}

// WatchAgents adds a FollowJob now and whenever the agents change, until ctx ends. The first job that sees a schedule
// sets the schedule's start, so the wait for the next minute could lose a tick.
func (t *Triggers) WatchAgents(ctx context.Context) {
	for ctx.Err() == nil {
		_, changed := t.Agents.Watch()
		if job := t.nextFollowJob(); job != nil {
			err := t.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.AddJob(ctx, job, nil) })
			if err != nil && ctx.Err() == nil {
				t.Log.Error("cannot follow the schedules", "err", err)
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// FollowSchedules does a FollowJob. If a schedule fails, the next minute's job tries that schedule again.
func (t *Triggers) FollowSchedules(ctx context.Context, job FollowJob) error {
	now := job.Now()
	for _, a := range t.Agents.Get() {
		for _, s := range a.Schedules {
			if err := t.follow(ctx, a, s, now); err != nil {
				t.Log.Error("cannot follow a schedule", "agent", a.ID, "cron", s.Cron, "err", err)
			}
		}
	}
	return nil
}

// follow fires the schedule's newest tick, if no node has. A schedule that is new or changed begins now.
func (t *Triggers) follow(ctx context.Context, a agent.Agent, s agent.Schedule, now time.Time) error {
	id := scheduleID(a, s)
	return t.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		last, err := tx.AddSchedule(ctx, id, store.At(now))
		if err != nil {
			return err
		}
		tick := Due(timetable.Timetable{Times: s.Times, Zone: s.Zone}, last.Time, now)
		if tick.IsZero() {
			return nil
		}
		claimed, err := tx.ClaimTick(ctx, id, store.At(tick))
		if err != nil || claimed == 0 || a.Disabled {
			return err
		}
		return t.fire(ctx, tx, fmt.Sprintf("%s/%d", id, tick.Unix()), a.ID, s.Run)
	})
}

// scheduleID is stored. It changes with any of the schedule's settings.
func scheduleID(a agent.Agent, s agent.Schedule) string {
	settings := fmt.Appendf(nil, "%q", []string{s.Cron, s.Zone.String(), s.Text, s.Channel, s.User})
	return fmt.Sprintf("%s/%.8x", a.ID, sha256.Sum256(settings))
}
