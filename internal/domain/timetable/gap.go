package timetable

import (
	"time"

	"github.com/robfig/cron/v3"
)

// calendarYears is how long it takes for dates to fall on the same weekdays again.
const calendarYears = 28

// Closer finds two neighbouring times of a cron line that are less than gap apart, which must be under an hour.
// Only their time of day means anything.
func Closer(times cron.Schedule, gap time.Duration) (first, second time.Time, found bool) {
	start := times.Next(time.Now().UTC())
	dayAfter := start.Truncate(24*time.Hour).AddDate(0, 0, 1)
	// Each day that fires has the same times, so one whole day shows all but the step over midnight.
	earliest := times.Next(dayAfter.Add(-time.Second))
	if earliest.IsZero() {
		return first, second, false
	}
	midnight := earliest.Truncate(24*time.Hour).AddDate(0, 0, 1)
	first = earliest
	for second = times.Next(first); !second.IsZero() && second.Before(midnight); second = times.Next(first) {
		if second.Sub(first) < gap {
			return first, second, true
		}
		first = second
	}
	second = earliest.AddDate(0, 0, 1)
	return first, second, second.Sub(first) < gap && firesTwoDaysRunning(times, earliest)
}

// firesTwoDaysRunning takes the first time of a day.
func firesTwoDaysRunning(times cron.Schedule, day time.Time) bool {
	for end := day.AddDate(calendarYears, 0, 0); !day.IsZero() && day.Before(end); {
		tomorrow := day.AddDate(0, 0, 1)
		day = times.Next(tomorrow.Add(-time.Second))
		if day.Equal(tomorrow) {
			return true
		}
	}
	return false
}
