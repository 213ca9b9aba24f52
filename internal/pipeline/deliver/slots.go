package deliver

import (
	"slices"
	"time"
)

// fresh is how soon words should be on screen.
const fresh = 2 * time.Second

// slot is the budget that a live answer draws on.
type slot int

const (
	idle slot = iota
	editing
	streaming
)

// slots counts an app's live answers.
type slots struct {
	taken [streaming + 1]int
	// stoppedAt has the streams that were stopped in the last minute. They still count as open,
	// so no minute has more starts or stops than chat.Limits.Streams, and a stop never waits.
	stoppedAt []time.Time
}

func (s *slots) move(t *ticket, to slot) {
	if t.slot == streaming && to != streaming {
		s.stoppedAt = append(s.stoppedAt, time.Now())
	}
	s.taken[t.slot]--
	s.taken[to]++
	t.slot = to
}

// takeSlot moves a writer to a slot.
func (s *scheduler) takeSlot(t *ticket, to slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.slots.move(t, to)
}

// offerStream gives a new answer its slot, and reports whether the answer is to stream. An answer streams when
// edits could not keep it fresh, and appends are less crowded than edits.
func (s *scheduler) offerStream(t *ticket) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	edits, appends := s.budgets[edit], s.budgets[grow]
	if edits == nil || appends == nil {
		return false
	}
	old := func(at time.Time) bool { return time.Since(at) >= time.Minute }
	s.slots.stoppedAt = slices.DeleteFunc(s.slots.stoppedAt, old)
	editGap := float64(s.slots.taken[editing]+1) / float64(edits.Limit())
	appendGap := float64(s.slots.taken[streaming]+1) / float64(appends.Limit())
	openStreams := s.slots.taken[streaming] + len(s.slots.stoppedAt)
	to := editing
	if editGap > max(fresh.Seconds(), appendGap) && openStreams < s.streams {
		to = streaming
	}
	s.slots.move(t, to)
	return to == streaming
}
