// Package retryafter reads how long a server asks a caller to wait.
package retryafter

import (
	"math"
	"net/http"
	"strconv"
	"time"
)

// longest keeps an absurd figure from overflowing.
const longest = 24 * time.Hour

// Of is 0 if the server does not say.
func Of(h http.Header, now time.Time) time.Duration {
	if wait, ok := parseWait(h.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait
	}
	if wait, ok := parseWait(h.Get("Retry-After"), time.Second); ok {
		return wait
	}
	until, err := http.ParseTime(h.Get("Retry-After"))
	if err != nil {
		return 0
	}
	// The server's clock may differ from this one.
	if sent, err := http.ParseTime(h.Get("Date")); err == nil {
		now = sent
	}
	return min(max(until.Sub(now), 0), longest)
}

func parseWait(s string, unit time.Duration) (time.Duration, bool) {
	count, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsNaN(count) || count < 0 {
		return 0, false
	}
	return time.Duration(min(count*float64(unit), float64(longest))), true
}
