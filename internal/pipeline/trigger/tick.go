package trigger

import (
	"time"

	"parley/internal/domain/timetable"
)

// The configuration's schedules and people's own are followed alike. A job in each minute asks which tick is Due, and
// the node whose store.ClaimTick changes the row fires it.

// EveryMinute is the start of each minute, the only time at which a tick can fall. The jobs do not wait for the next
// tick itself, since a timer does not follow a clock that is set or a machine that is suspended.
type EveryMinute struct{}

// Next passes over the minutes that a clock has skipped.
func (EveryMinute) Next(last time.Time) time.Time {
	return later(last, time.Now()).Truncate(time.Minute).Add(time.Minute)
}

// Minute is the argument of such a job.
type Minute struct {
	// At is the job's time on the node that added it. A node whose clock is a little behind must still see that tick.
	At time.Time `json:"at"`
}

// ThisMinute allows for River's asking for a job a moment before the job's time.
func ThisMinute() Minute { return Minute{At: time.Now().Round(time.Second)} }

// Now is the time up to which the job fires ticks.
func (m Minute) Now() time.Time { return later(m.At, time.Now()) }

// Due returns the newest tick after last that has come and is not too late, or the zero time.
func Due(times timetable.Timetable, last, now time.Time) time.Time {
	return times.Newest(later(last, now.Add(-TooLate)), now)
}

// later compares by the wall clock alone, as schedules do.
func later(a, b time.Time) time.Time {
	a, b = a.Round(0), b.Round(0)
	if a.After(b) {
		return a
	}
	return b
}
