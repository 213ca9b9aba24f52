package retryafter

import (
	"net/http"
	"testing"
	"time"
)

func FuzzAServersWaitIsNeverNegativeOrOverADay(f *testing.F) {
	f.Add("1e309", "NaN", "")
	f.Add("", "Fri, 31 Dec 9999 23:59:59 GMT", "Mon, 01 Jan 0001 00:00:00 GMT")
	f.Add("-0", "+Inf", "")
	f.Fuzz(func(t *testing.T, milliseconds, after, date string) {
		header := http.Header{"Retry-After-Ms": {milliseconds}, "Retry-After": {after}, "Date": {date}}
		if wait := Of(header, time.Unix(1e9, 0)); wait < 0 || wait > longest {
			t.Errorf("it waits for %v", wait)
		}
	})
}
