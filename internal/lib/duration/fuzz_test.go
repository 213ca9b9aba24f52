package duration

import (
	"strings"
	"testing"
	"time"
)

func FuzzALengthOfTimeKeepsItsSignAndGosMeaning(f *testing.F) {
	for _, text := range []string{"99999 days", "1 hour 30 mins", "2Secs", "1.5h", "-3µs"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Parse(text)
		if err == nil && got < 0 && !strings.Contains(text, "-") {
			t.Errorf("it overflows to %v", got)
		}
		if want, refused := time.ParseDuration(text); refused == nil && (err != nil || got != want) {
			t.Errorf("got %v, %v, want %v", got, err, want)
		}
	})
}
