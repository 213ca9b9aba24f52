package surface_test

import (
	"net/http"
	"testing"
	"time"

	"parley/internal/surface"
)

func TestSHOW5APauseIsReadInEachFormAndLastsAnHourAtMost(t *testing.T) {
	for after, want := range map[string]time.Duration{
		"2.5":                           2500 * time.Millisecond,
		"Sat, 01 Jan 2000 00:01:00 GMT": time.Minute,
		"86400":                         time.Hour,
		"1e300":                         time.Hour,
		"NaN":                           time.Second,
	} {
		header := http.Header{"Retry-After": {after}, "Date": {"Sat, 01 Jan 2000 00:00:00 GMT"}}
		fault := surface.FaultOf(&http.Response{StatusCode: http.StatusTooManyRequests, Header: header})
		if got := fault.Backoff(1); got != want {
			t.Errorf("Retry-After: %s waits for %v", after, got)
		}
	}
}
