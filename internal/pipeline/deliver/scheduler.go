package deliver

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
)

// class ranks calls that compete for an app's rate limit.
type class int

const (
	// final is an answer's last state, words is new text, and clock changes only the progress note.
	final class = iota
	words
	clock
)

// gate is one rate limit of a surface: posts to one channel, or calls of another kind anywhere.
type gate struct {
	verb    verb
	channel string
}

const (
	// burst is how many calls may be saved up.
	burst = 5
	// oneAtATimeFor is how long after a pause calls go singly, so that their class decides which gets through.
	oneAtATimeFor = 30 * time.Second
)

// scheduler shares one app's rate limits among its threads: by class, then first come, first served.
// Posts and final answers wait only when the surface says so. The edits and appends in between are budgeted ahead.
type scheduler struct {
	mu      sync.Mutex
	budgets map[verb]*rate.Limiter
	streams int
	slots   slots
	queues  map[gate]*queue
}

// queue holds the writers that wait at one gate.
type queue struct {
	waiting  []*ticket
	inFlight int
	resumeAt time.Time
}

// ticket is one writer's place in a queue.
type ticket struct {
	// ready is notified when the ticket has come to the front.
	ready chan struct{}
	queue *queue
	class class
	since time.Time
	slot  slot
	// charged is the budget that the granted call was taken from, if any.
	charged *rate.Limiter
}

func newScheduler(l chat.Limits) *scheduler {
	s := &scheduler{budgets: map[verb]*rate.Limiter{}, streams: l.Streams, queues: map[gate]*queue{}}
	s.budgets[edit] = newBudget(l.EditsPerMinute)
	s.budgets[grow] = newBudget(l.AppendsPerMinute)
	return s
}

// newBudget returns nil where the surface has no limit.
func newBudget(perMinute int) *rate.Limiter {
	if perMinute <= 0 {
		return nil
	}
	// The burst is taken out of the rate, so that no minute holds more than the limit.
	return rate.NewLimiter(rate.Limit(max(perMinute-burst, 1))/60, burst)
}

// ask grants a call, which the writer must follow with done, or keeps its place. It then gives the time
// to ask again, which is zero when the writer should wait for its ticket to be notified.
func (s *scheduler) ask(t *ticket, g gate, c class) (granted bool, again time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	q := s.queues[g]
	if q == nil {
		q = &queue{}
		s.queues[g] = q
	}
	if t.since.IsZero() {
		t.since = now
	}
	if t.queue != q || t.class != c || !slices.Contains(q.waiting, t) {
		t.queue.remove(t)
		t.queue = q
		t.class = c
		q.insert(t)
	}

	switch {
	case now.Before(q.resumeAt):
		return false, q.resumeAt
	case q.waiting[0] != t, q.inFlight > 0 && now.Before(q.resumeAt.Add(oneAtATimeFor)):
		return false, time.Time{}
	}
	wait, charged := spend(s.budgets[g.verb], c, now)
	if wait > 0 {
		return false, now.Add(wait)
	}
	t.charged = charged
	q.inFlight++
	q.remove(t)
	return true, time.Time{}
}

// spend takes one call from a budget, if there is one, or says how long until it can.
func spend(budget *rate.Limiter, c class, now time.Time) (wait time.Duration, charged *rate.Limiter) {
	if budget == nil {
		return 0, nil
	}
	have := budget.TokensAt(now)
	need := 1.0
	switch c {
	case final:
		// A final answer borrows, up to a bound. Past that the surface's own 429 sets the pace.
		if have <= -burst {
			return 0, nil
		}
		budget.ReserveN(now, 1)
		return 0, budget
	case clock:
		// A clock leaves a call for words that are about to come.
		need = 2
	case words:
	}
	if have < need {
		return time.Duration((need-have)/float64(budget.Limit())*float64(time.Second)) + time.Millisecond, nil
	}
	budget.ReserveN(now, 1)
	return 0, budget
}

// done ends a granted call. A pause is the wait that the surface asked for; the writer then keeps its place.
func (s *scheduler) done(t *ticket, pause time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := t.queue
	q.inFlight--
	if pause > 0 {
		q.resumeAt = later(q.resumeAt, time.Now().Add(pause))
	} else {
		t.since = time.Time{}
	}
	q.notifyFront()
}

// refund ends a granted call that was never sent, and gives its share of the budget back.
func (s *scheduler) refund(t *ticket) {
	if t.charged != nil {
		t.charged.ReserveN(time.Now(), -1)
	}
	s.done(t, 0)
}

// leave gives up a place.
func (s *scheduler) leave(t *ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.queue.remove(t)
	t.since = time.Time{}
}

func (q *queue) insert(t *ticket) {
	q.waiting = append(q.waiting, t)
	slices.SortStableFunc(q.waiting, func(a, b *ticket) int {
		return cmp.Or(cmp.Compare(a.class, b.class), a.since.Compare(b.since))
	})
}

func (q *queue) remove(t *ticket) {
	if q == nil {
		return
	}
	if i := slices.Index(q.waiting, t); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
		q.notifyFront()
	}
}

func (q *queue) notifyFront() {
	if len(q.waiting) > 0 {
		async.Notify(q.waiting[0].ready)
	}
}
