package deliver

import (
	"slices"
	"time"
)

// fresh is how soon words should be on screen.
const fresh = 2 * time.Second

// seat is the budget that a live answer draws on.
type seat int

const (
	idle seat = iota
	editing
	streaming
)

// seats counts an app's live answers.
type seats struct {
	taken [streaming + 1]int
	// stoppedAt has the streams that were stopped in the last minute. They still count as open,
	// so no minute has more starts or stops than chat.Limits.Streams, and a stop never waits.
	stoppedAt []time.Time
}

func (s *seats) move(t *ticket, to seat) {
	if t.seat == streaming && to != streaming {
		s.stoppedAt = append(s.stoppedAt, time.Now())
	}
	s.taken[t.seat]--
	s.taken[to]++
	t.seat = to
}

// sit changes a writer's seat.
func (s *scheduler) sit(t *ticket, to seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seats.move(t, to)
}

// offerStream seats a new answer, and reports whether it is to stream. It is when edits could not keep it
// fresh, and appends are the less crowded.
func (s *scheduler) offerStream(t *ticket) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	edits, appends := s.budgets[edit], s.budgets[grow]
	if edits == nil || appends == nil {
		return false
	}
	s.seats.stoppedAt = slices.DeleteFunc(s.seats.stoppedAt, func(at time.Time) bool { return time.Since(at) >= time.Minute })
	editGap := float64(s.seats.taken[editing]+1) / float64(edits.Limit())
	appendGap := float64(s.seats.taken[streaming]+1) / float64(appends.Limit())
	to := editing
	if editGap > max(fresh.Seconds(), appendGap) && s.seats.taken[streaming]+len(s.seats.stoppedAt) < s.streams {
		to = streaming
	}
	s.seats.move(t, to)
	return to == streaming
}
