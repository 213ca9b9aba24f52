// Package capacity shares out a node's room for agents.
package capacity

import (
	"cmp"
	"slices"
	"sync"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
)

// Pool has a slot for each agent process that the node can run. When none is free, idle conversations are asked
// to leave. The queue is served person by person, so a person with many threads delays nobody else for long.
type Pool struct {
	mu    sync.Mutex
	limit int
	// In taken, the idle slots are in the order in which they are asked to leave.
	taken []*Slot
	queue []*Slot
	// served says when each person last had a slot, while anyone waits.
	served map[chat.Identity]int64
	// clock counts up with each entry in served.
	clock int64
}

// Slot is one conversation's claim on the pool.
type Slot struct {
	// Changed is ready when the slot has been granted, or is wanted by another.
	Changed chan struct{}

	pool  *Pool
	state state
	who   chat.Identity
	// visited is true while someone is in the sandbox.
	visited bool
}

type state int

const (
	away state = iota
	queued
	busy
	idle
	wanted
)

// Answer is what comes of asking for a slot.
type Answer int

const (
	// Granted means that the turn may start.
	Granted Answer = iota
	// Soon means that an idle conversation is making way.
	Soon
	// Full means that a turn must end first.
	Full
)

// NewSlot returns a slot that is not taken yet.
func (p *Pool) NewSlot() *Slot { return &Slot{pool: p, Changed: make(chan struct{}, 1)} }

// Resize sets the number of slots.
func (p *Pool) Resize(limit int) { p.change(func() { p.limit = limit }) }

// Take asks for the slot, for a person's turn. Asking again keeps the place in the queue.
func (s *Slot) Take(who chat.Identity) Answer {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.take(who)
}

// TakeForVisit is Take, unless the slot would be another visitor's, or is one that a turn must give up first.
func (s *Slot) TakeForVisit(who chat.Identity) Answer {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	needed := 0
	for _, other := range slices.Concat(p.taken, p.queue) {
		if other != s && (other.state == busy || other.state == queued || other.state == idle && other.visited) {
			needed++
		}
	}
	if s.state != busy && needed >= p.limit {
		p.remove(s)
		p.settle()
		return Full
	}
	if s.take(who) == Granted {
		return Granted
	}
	return Soon
}

// SetVisited makes an idle slot one of the last to be wanted, or no longer so.
func (s *Slot) SetVisited(visited bool) { s.pool.change(func() { s.visited = visited }) }

func (s *Slot) take(who chat.Identity) Answer {
	p := s.pool
	s.who = who
	switch s.state {
	case away:
		s.state = queued
		p.queue = append(p.queue, s)
	case idle, wanted:
		s.state = busy
	}
	p.settle()
	switch {
	case s.state == busy:
		return Granted
	case len(p.queue) <= p.count(wanted):
		return Soon
	}
	return Full
}

// Idle keeps the slot between turns, until it is wanted.
func (s *Slot) Idle() {
	s.pool.change(func() {
		s.pool.remove(s)
		s.state = idle
		s.pool.taken = append(s.pool.taken, s)
	})
}

// Wanted reports whether the conversation is to end its processes and leave.
func (s *Slot) Wanted() bool {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.state == wanted
}

// Leave gives up the slot, or the place in the queue.
func (s *Slot) Leave() { s.pool.change(func() { s.pool.remove(s) }) }

func (p *Pool) change(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
	p.settle()
}

func (p *Pool) remove(s *Slot) {
	if s.state == busy {
		p.serve(s.who)
	}
	is := func(other *Slot) bool { return other == s }
	s.state = away
	p.taken = slices.DeleteFunc(p.taken, is)
	p.queue = slices.DeleteFunc(p.queue, is)
}

func (p *Pool) serve(who chat.Identity) {
	if p.served == nil {
		p.served = map[chat.Identity]int64{}
	}
	p.clock++
	p.served[who] = p.clock
}

func (p *Pool) count(in state) (n int) {
	for _, s := range p.taken {
		if s.state == in {
			n++
		}
	}
	return n
}

// settle grants the free slots, and asks for as many idle ones as are then lacking.
func (p *Pool) settle() {
	for len(p.queue) > 0 && len(p.taken) < p.limit {
		next := p.next()
		p.remove(next)
		next.state = busy
		p.taken = append(p.taken, next)
		p.serve(next.who)
		async.Notify(next.Changed)
	}
	if len(p.queue) == 0 {
		clear(p.served)
	}
	lacking := len(p.taken) + len(p.queue) - p.limit - p.count(wanted)
	for _, visited := range []bool{false, true} {
		for _, s := range p.taken {
			if s.state == idle && s.visited == visited && lacking > 0 {
				s.state = wanted
				lacking--
				async.Notify(s.Changed)
			}
		}
	}
}

// next is the oldest claim of the person with the fewest turns running, and then the longest wait since a turn.
func (p *Pool) next() *Slot {
	running := map[chat.Identity]int{}
	for _, s := range p.taken {
		if s.state == busy {
			running[s.who]++
		}
	}
	return slices.MinFunc(p.queue, func(a, b *Slot) int {
		return cmp.Or(running[a.who]-running[b.who], cmp.Compare(p.served[a.who], p.served[b.who]))
	})
}

// Free counts the slots that are not busy or asked for, and all that there are.
func (p *Pool) Free() (free, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(p.limit-p.count(busy)-len(p.queue), 0), p.limit
}

// Borrow takes the slot as an idle one, the first to be wanted, if nobody has to make way for that.
func (s *Slot) Borrow() bool {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.taken) < p.limit {
		s.state = idle
		p.taken = slices.Insert(p.taken, 0, s)
	}
	return s.state == idle
}
