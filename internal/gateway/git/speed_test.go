package git

import (
	"net/http"
	"testing"
	"time"

	"parley/test/gittest"
)

// grantRefreshed does what a turn does before it brings a base's checkout to the tip.
func (r *rig) grantRefreshed() Tip {
	tip := r.askTip()
	r.revoke()
	r.refreshed = []Refresh{{Repo: r.repo, Tip: tip}}
	r.grant()
	return tip
}

// BenchmarkFetch times a sandbox's fetch from a host that takes 100 ms longer over each request.
func BenchmarkFetch(b *testing.B) {
	for _, c := range []struct {
		name             string
		moves, refreshed bool
	}{
		{name: "unchanged"},
		{name: "moved", moves: true},
		{name: "refreshed", moves: true, refreshed: true},
	} {
		b.Run(c.name, func(b *testing.B) {
			host := gittest.New(b)
			host.Before(func(*http.Request) { time.Sleep(100 * time.Millisecond) })
			mirrors := &Mirrors{Dir: b.TempDir()}
			r := checkedOut(b, host, mirrors, Repo{URL: host.URL, Token: gittest.Token})
			var requests int64
			for b.Loop() {
				b.StopTimer()
				if c.moves {
					host.Run(next)
				}
				if c.refreshed {
					r.grantRefreshed()
				}
				before := host.Requests.Load()
				b.StartTimer()
				r.agent("git fetch -q")
				requests += host.Requests.Load() - before
			}
			b.ReportMetric(float64(requests)/float64(b.N), "requests/op")
		})
	}
}
