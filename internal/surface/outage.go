package surface

import "time"

const (
	// downAfter is how many parts of a place must fail, with no success between, before the place counts as down.
	downAfter = 3
	// The gap between two probes of a place is a quarter of the time that it has been down, within these bounds.
	minProbeGap, maxProbeGap = 250 * time.Millisecond, 4 * time.Second
)

// outage records the failures of a place since its last success. The parts of a service are its channels,
// and the parts of a channel are its threads. A nil outage is a place that works.
type outage struct {
	failed map[string]bool
	// downAt is zero until enough parts have failed.
	downAt, failedAt time.Time
	// Parts that have failed take turns to probe, and so do the others. With one line for both,
	// broken threads would keep a healthy one from showing that the place works.
	retriedAt, firstTriedAt time.Time
}

// fail returns the outage with one more failure.
func (o *outage) fail(part string, now time.Time) *outage {
	if o == nil {
		o = &outage{failed: map[string]bool{}}
	}
	o.failed[part] = true
	o.failedAt = now
	if o.downAt.IsZero() && len(o.failed) >= downAfter {
		o.downAt = now
	}
	return o
}

// wait is how long a call for a part is held back.
func (o *outage) wait(part string, now time.Time) time.Duration {
	if o == nil || o.downAt.IsZero() {
		return 0
	}
	gap := min(max(now.Sub(o.downAt)/4, minProbeGap), maxProbeGap)
	return max(o.lastProbe(part).Add(gap).Sub(now), 0)
}

// probe notes that a call for a part goes out.
func (o *outage) probe(part string, now time.Time) {
	if o != nil && !o.downAt.IsZero() {
		*o.lastProbe(part) = now
	}
}

func (o *outage) lastProbe(part string) *time.Time {
	if o.failed[part] {
		return &o.retriedAt
	}
	return &o.firstTriedAt
}
