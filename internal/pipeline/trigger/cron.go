package trigger

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"parley/internal/agent"
	"parley/internal/store"
)

// glance bounds a wait, since a timer does not follow a clock that is set or a machine that is suspended.
const glance = time.Minute

// Tick follows the agents' schedules until ctx ends. Any number of nodes may run it.
func (t *Triggers) Tick(ctx context.Context) {
	// followed spares the database a write at each glance.
	followed := map[string]time.Time{}
	for ctx.Err() == nil {
		agents, reconfigured := t.Agents.Watch()
		var wake <-chan time.Time
		// Schedules go by the wall clock alone, so the monotonic reading is dropped.
		now, wait := time.Now().Round(0), glance
		for _, a := range agents {
			for _, s := range a.Schedules {
				if err := t.follow(ctx, a, s, now, followed); err != nil {
					t.Log.Error("cannot follow a schedule", "agent", a.ID, "cron", s.Cron, "err", err)
				}
				wait = min(wait, time.Until(s.Times.Next(now.In(s.Zone))))
				wake = time.After(wait)
			}
		}
		select {
		case <-wake:
		case <-reconfigured:
		case <-ctx.Done():
		}
	}
}

// follow fires the schedule's newest tick, if no node has. A schedule that is new or changed begins now.
func (t *Triggers) follow(ctx context.Context, a agent.Agent, s agent.Schedule, now time.Time, followed map[string]time.Time) error {
	id := fmt.Sprintf("%s/%.8x", a.ID, sha256.Sum256(fmt.Appendf(nil, "%q", []string{s.Cron, s.Zone.String(), s.Text, s.Channel, s.User})))
	// A schedule that was followed into the future asks the database, where Store.ForgetFuture has put it right.
	if last, known := followed[id]; known && !last.After(now) && due(s, last, now).IsZero() {
		return nil
	}
	return t.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		last, err := tx.AddSchedule(ctx, id, store.At(now))
		tx.After(func() { followed[id] = now })
		tick := due(s, last.Time, now)
		if err != nil || tick.IsZero() {
			return err
		}
		if won, err := tx.ClaimTick(ctx, id, store.At(tick)); won == 0 || a.Disabled {
			return err
		}
		return t.fire(ctx, tx, fmt.Sprintf("%s/%d", id, tick.Unix()), a.ID, s.Run)
	})
}

// due returns the newest tick after last that has come and is not too late, or the zero time.
func due(s agent.Schedule, last, now time.Time) (tick time.Time) {
	from := now.Add(-tooLate)
	if last.After(from) {
		from = last
	}
	for next := s.Times.Next(from.In(s.Zone)); !next.IsZero() && !next.After(now); next = s.Times.Next(next) {
		// When the clocks go back, a time of day comes twice. A schedule that runs all day goes on through that hour.
		hourBefore := next.Add(-time.Hour)
		again := hourBefore.Format(time.DateTime) == next.Format(time.DateTime)
		if hourly := s.Times.Next(next).Sub(next) <= time.Hour; !again || hourly {
			tick = next
		}
	}
	return tick
}
