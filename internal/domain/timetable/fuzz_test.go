package timetable

import (
	"testing"
	"time"
)

func FuzzALineThatIsTakenOnlyGoesForward(f *testing.F) {
	f.Add("30 2 * * 5-7", "europe/berlin", uint32(1806000000))
	f.Add("*/20 0-3 * 3,10 *", "Australia/Lord_Howe", uint32(1822400000))
	f.Add("@daily", "../UTC", uint32(0))
	f.Fuzz(func(t *testing.T, line, zoneName string, seconds uint32) {
		times, err := Parse(line)
		if err != nil {
			return
		}
		zone, known := Zone(zoneName)
		if !known {
			zone = time.UTC
		}
		last := time.Unix(int64(seconds), 0)
		for _, tick := range (Timetable{Times: times, Zone: zone, MakesUp: true}).Upcoming(last, 5) {
			if !tick.After(last) {
				t.Fatalf("%v comes after %v", tick, last)
			}
			last = tick
		}
	})
}
