package trigger

import (
	"testing"
	"time"

	"github.com/robfig/cron/v3"

	"parley/internal/domain/timetable"
)

func TestLIFE7ATimeOfDayFiresOnceWhenTheClocksGoBack(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Skip("this machine has no time zones")
	}
	for spec, want := range map[string]int{"30 2 * * *": 1, "30 * * * *": 25, "0 9 * * *": 1} {
		times, _ := cron.ParseStandard(spec)
		s, fired := timetable.Timetable{Zone: berlin, Times: times}, 0
		for last := time.Date(2026, 10, 25, 0, 0, 0, 0, berlin); last.Day() == 25; last = last.Add(time.Minute) {
			if !Due(s, last, last.Add(time.Minute)).IsZero() {
				fired++
			}
		}
		if fired != want {
			t.Errorf("%s fired %d times, want %d", spec, fired, want)
		}
	}
}
