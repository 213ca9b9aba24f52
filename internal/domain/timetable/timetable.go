// Package timetable reads cron lines, and works out their times in a time zone.
package timetable

import (
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // every node must know the same zones, also in an image that has none

	"github.com/robfig/cron/v3"
)

// ErrNever means that a cron line names a day that does not exist.
var ErrNever = errors.New("it never fires")

// Parse reads five fields, or a word such as @daily. The error may be ErrNever.
func Parse(line string) (cron.Schedule, error) {
	// The parser has other forms: one that counts from whenever it is asked, and a zone before the fields.
	if strings.HasPrefix(line, "@every") || strings.Contains(line, "=") {
		return nil, errors.New("it is not a cron line")
	}
	times, err := cron.ParseStandard(sundayAsZero(line))
	if err != nil {
		return nil, err
	}
	if times.Next(time.Now().UTC()).IsZero() {
		return nil, ErrNever
	}
	return times, nil
}

// sundayAsZero takes 7 for Sunday, as crontab does and the parser does not.
// A range to 7 with a step is left to be refused.
func sundayAsZero(s string) string {
	fields := strings.Fields(s)
	if len(fields) == 5 {
		sevens := strings.NewReplacer("7-7", "0", "-7/", "-7/", "-7", "-6,0", "/7", "/7", "7", "0")
		fields[4] = sevens.Replace(fields[4])
	}
	return strings.Join(fields, " ")
}

// Timetable is a cron line in a zone. When the clocks go back, a time of day fires the first time that it comes, and
// a line that also has the hour after goes on through both.
type Timetable struct {
	Times cron.Schedule
	Zone  *time.Location
	// MakesUp has a time that the clocks skip fire when it would have come without the change: 02:30 at 03:30.
	MakesUp bool
}

// Next is the first tick after a time, or the zero time if none is in sight.
func (t Timetable) Next(after time.Time) time.Time {
	// Within a period of the zone the offset is fixed, so the cron line is plain arithmetic there.
	for p := periodAt(after.In(t.Zone)); ; p = periodAt(p.end) {
		next := t.nextIn(p, after)
		if next.IsZero() {
			return next
		}
		if p.end.IsZero() || next.Before(p.end) {
			return next.In(t.Zone)
		}
		after = p.end.Add(-time.Second)
	}
}

// Newest is the last tick that is later than after and no later than now, or the zero time.
func (t Timetable) Newest(after, now time.Time) (tick time.Time) {
	for next := t.Next(after); !next.IsZero() && !next.After(now); next = t.Next(next) {
		tick = next
	}
	return tick
}

// Upcoming lists the first ticks after a time.
func (t Timetable) Upcoming(after time.Time, count int) (ticks []time.Time) {
	for next := t.Next(after); !next.IsZero() && len(ticks) < count; next = t.Next(next) {
		ticks = append(ticks, next)
	}
	return ticks
}

// period is the time between two changes of a zone's clocks. start and end are zero where there is no such change.
type period struct {
	start, end time.Time
	// clock is the period's offset, and before that of the period before it.
	clock, before *time.Location
	// jump is how far the clocks went forward at start.
	jump time.Duration
}

func periodAt(at time.Time) (p period) {
	p.start, p.end = at.ZoneBounds()
	if !p.end.IsZero() && !p.end.After(at) {
		// Past a zone's table, Go ends a leap year's last period a day early.
		p.end = p.end.Add(24 * time.Hour)
	}
	_, offset := at.Zone()
	earlier := offset
	if !p.start.IsZero() {
		_, earlier = p.start.Add(-time.Second).Zone()
	}
	p.clock, p.before = time.FixedZone("", offset), time.FixedZone("", earlier)
	p.jump = time.Duration(offset-earlier) * time.Second
	return p
}

// nextIn is Next as if a period never ended.
func (t Timetable) nextIn(p period, after time.Time) time.Time {
	settled := p.start.Add(p.jump.Abs())
	next := t.Times.Next(after.In(p.clock))
	for p.jump < 0 && !next.IsZero() && next.Before(settled) && !t.firesAt(next.Add(time.Hour)) {
		next = t.Times.Next(next)
	}
	if p.jump > 0 && t.MakesUp && after.Before(settled) {
		skipped := t.Times.Next(after.In(p.before))
		if skipped.Before(settled) && skipped.Before(next) {
			return skipped
		}
	}
	return next
}

func (t Timetable) firesAt(at time.Time) bool { return t.Times.Next(at.Add(-time.Second)).Equal(at) }

// Show words a time in its own zone.
func Show(at time.Time) string { return at.Format("Mon 2 Jan 2006, 15:04 MST") }
