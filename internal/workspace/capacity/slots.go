// Package capacity shares out a node's room for agents.
package capacity

import (
	"cmp"
	"slices"
	"sync"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
)

// Pool has a seat for each agent process that the node can hold. When none is free, idle holders are asked to
// leave, and those who wait are served person by person, so one with many threads holds up nobody else for long.
type Pool struct {
	mu    sync.Mutex
	limit int
	// held has the seats that have been idle for longest before the other idle ones.
	held, queue []*Slot
	// served says when each person last had a seat, while anyone waits.
	served map[chat.Identity]int64
	clock  int64
}

// Slot is one conversation's claim on the pool.
type Slot struct {
	// Changed is ready when the seat has been granted, or is wanted by another.
	Changed chan struct{}

	pool  *Pool
	state state
	who   chat.Identity
}

type state int

const (
	away state = iota
	queued
	busy
	idle
	wanted
)

// Answer is what comes of asking for a seat.
type Answer int

const (
	// Granted means that the turn may start.
	Granted Answer = iota
	// Soon means that an idle conversation is making way.
	Soon
	// Full means that a turn must end first.
	Full
)

// NewSlot returns one that is not taken yet.
func (p *Pool) NewSlot() *Slot { return &Slot{pool: p, Changed: make(chan struct{}, 1)} }

// Resize sets the number of seats.
func (p *Pool) Resize(limit int) { p.change(func() { p.limit = limit }) }

// Take asks for the seat, for a person's turn. Asking again keeps the place in the queue.
func (s *Slot) Take(who chat.Identity) Answer {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	switch s.who = who; s.state {
	case away:
		s.state, p.queue = queued, append(p.queue, s)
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

// Idle keeps the seat between turns, until it is wanted.
func (s *Slot) Idle() {
	s.pool.change(func() {
		s.pool.remove(s)
		s.state, s.pool.held = idle, append(s.pool.held, s)
	})
}

// Wanted reports whether the holder is to end its processes and leave.
func (s *Slot) Wanted() bool {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.state == wanted
}

// Leave gives up the seat, or the place in the queue.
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
	s.state, p.held, p.queue = away, slices.DeleteFunc(p.held, is), slices.DeleteFunc(p.queue, is)
}

func (p *Pool) serve(who chat.Identity) {
	if p.served == nil {
		p.served = map[chat.Identity]int64{}
	}
	p.clock++
	p.served[who] = p.clock
}

func (p *Pool) count(in state) (n int) {
	for _, s := range p.held {
		if s.state == in {
			n++
		}
	}
	return n
}

// settle grants the free seats, and asks for as many idle ones as are then lacking.
func (p *Pool) settle() {
	for len(p.queue) > 0 && len(p.held) < p.limit {
		next := p.next()
		p.remove(next)
		next.state, p.held = busy, append(p.held, next)
		p.serve(next.who)
		async.Notify(next.Changed)
	}
	if len(p.queue) == 0 {
		clear(p.served)
	}
	lacking := len(p.held) + len(p.queue) - p.limit - p.count(wanted)
	for _, s := range p.held {
		if s.state == idle && lacking > 0 {
			s.state = wanted
			lacking--
			async.Notify(s.Changed)
		}
	}
}

// next is the oldest claim of the person with the fewest turns running, and then with the longest wait since one.
func (p *Pool) next() *Slot {
	running := map[chat.Identity]int{}
	for _, s := range p.held {
		if s.state == busy {
			running[s.who]++
		}
	}
	return slices.MinFunc(p.queue, func(a, b *Slot) int {
		return cmp.Or(running[a.who]-running[b.who], cmp.Compare(p.served[a.who], p.served[b.who]))
	})
}

// Free counts the seats that are not busy or asked for, and all that there are.
func (p *Pool) Free() (free, of int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(p.limit-p.count(busy)-len(p.queue), 0), p.limit
}

// Borrow takes the seat as an idle one, the first to be wanted, if nobody has to make way for that.
func (s *Slot) Borrow() bool {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.held) < p.limit {
		s.state, p.held = idle, slices.Insert(p.held, 0, s)
	}
	return s.state == idle
}
