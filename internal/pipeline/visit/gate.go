package visit

import (
	"context"
	"slices"
	"sync"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/workspace/worker"
)

// Gate is the way into one conversation's sandbox. Its methods may be called concurrently.
type Gate struct {
	// notify has the conversation's loop look at the gate, and starts that loop if need be.
	notify func()

	mu sync.Mutex
	// claim is that of the conversation's loop.
	claim *store.Claim
	// worker is nil unless one is running and fit to be visited.
	worker *worker.Worker
	// barred is empty unless the running turn keeps visitors out.
	barred  Reason
	waiting []*waiter
	inside  []*Visit
	// leftAt is when a visitor last left the present worker.
	leftAt time.Time
	// used is true if anyone has been inside since the last save, and saveDue if a terminal has closed since.
	used, saveDue bool
}

type waiter struct {
	request Request
	// answered is closed once visit or err is set.
	answered chan struct{}
	visit    *Visit
	err      error
}

// Enter waits until the visitor is let in or refused. ctx bounds only the wait.
func (g *Gate) Enter(ctx context.Context, request Request) (*Visit, error) {
	w := &waiter{request: request, answered: make(chan struct{})}
	g.mu.Lock()
	isNews := g.worker == nil && request.Wake || g.worker != nil && !g.visitedLocked()
	g.waiting = append(g.waiting, w)
	g.answerLocked()
	g.mu.Unlock()
	if isNews {
		g.notify()
	}

	ctx, cancel := context.WithTimeoutCause(ctx, MaxWait, ErrSlow)
	defer cancel()
	select {
	case <-w.answered:
		return w.visit, w.err
	case <-ctx.Done():
	}
	g.mu.Lock()
	g.waiting = slices.DeleteFunc(g.waiting, func(other *waiter) bool { return other == w })
	late := w.visit
	g.mu.Unlock()
	if late != nil {
		late.Close()
	}
	g.notify()
	return nil, context.Cause(ctx)
}

// answerLocked leaves waiting only those for whom the sandbox is to be woken.
func (g *Gate) answerLocked() {
	g.waiting = slices.DeleteFunc(g.waiting, func(w *waiter) bool {
		switch {
		case g.barred != "":
			w.err = g.barred
		case g.worker == nil && w.request.Wake:
			return false
		case g.worker == nil:
			w.err = ErrAsleep
		case w.request.Terminal && len(g.terminalsLocked()) >= MaxTerminals:
			w.err = ErrCrowded
		default:
			w.visit = &Visit{Request: w.request, Worker: g.worker, gate: g}
			w.visit.ctx, w.visit.cancel = context.WithCancelCause(context.Background())
			g.inside = append(g.inside, w.visit)
			g.used = true
		}
		close(w.answered)
		return true
	})
}

func (g *Gate) remove(v *Visit) {
	g.mu.Lock()
	g.inside = slices.DeleteFunc(g.inside, func(other *Visit) bool { return other == v })
	if g.worker == v.Worker {
		g.leftAt = time.Now()
	}
	g.saveDue = g.saveDue || v.Terminal
	g.mu.Unlock()
	if v.Terminal {
		g.notify()
	}
}

// Own is for the loop that has claimed the conversation, before it opens the gate.
func (g *Gate) Own(claim *store.Claim) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.claim = claim
}

// Claim is for writing to the conversation of a visit that has begun.
func (g *Gate) Claim() *store.Claim {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.claim
}

// Open lets visitors into a worker whose files and services are ready.
func (g *Gate) Open(w *worker.Worker) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.worker = w
	g.answerLocked()
}

// Shut ends the visits, and waits for that. It comes before the worker stops. Those who wait go on waiting.
func (g *Gate) Shut(why Reason) {
	g.mu.Lock()
	g.worker = nil
	g.leftAt = time.Time{}
	inside := slices.Clone(g.inside)
	g.mu.Unlock()
	endAll(inside, why)
}

// Bar ends the visits, waits for that, and refuses all others until Unbar.
func (g *Gate) Bar(why Reason) {
	g.mu.Lock()
	g.barred = why
	g.answerLocked()
	inside := slices.Clone(g.inside)
	g.mu.Unlock()
	endAll(inside, why)
}

// Unbar follows each turn.
func (g *Gate) Unbar() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.barred = ""
}

func endAll(visits []*Visit, why Reason) {
	var ending sync.WaitGroup
	for _, v := range visits {
		ending.Go(func() { v.End(why) })
	}
	ending.Wait()
}

// Refuse turns away those who wait.
func (g *Gate) Refuse(why error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range g.waiting {
		w.err = why
		close(w.answered)
	}
	g.waiting = nil
}

// Waiting returns the person who has waited longest, if anyone waits.
func (g *Gate) Waiting() (first chat.Person, waits bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.waiting) == 0 {
		return chat.Person{}, false
	}
	return g.waiting[0].request.By, true
}

// Visited reports whether anyone is inside, or was within Linger.
func (g *Gate) Visited() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.visitedLocked()
}

func (g *Gate) visitedLocked() bool { return len(g.inside) > 0 || time.Since(g.leftAt) < Linger }

// Terminals lists the person at each open terminal.
func (g *Gate) Terminals() []chat.Person {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.terminalsLocked()
}

func (g *Gate) terminalsLocked() (people []chat.Person) {
	for _, v := range g.inside {
		if v.Terminal {
			people = append(people, v.By)
		}
	}
	return people
}

// SaveDue reports whether a terminal has closed since the last TakeUse.
func (g *Gate) SaveDue() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.saveDue
}

// TakeUse reports whether a visitor may have changed the files since the last call.
func (g *Gate) TakeUse() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	used := g.used
	g.used = len(g.inside) > 0
	g.saveDue = false
	return used
}

// Gates has a gate for each of a node's conversations that is awake or waited for.
type Gates struct {
	// Notify wakes a conversation's loop.
	Notify func(chat.ConversationID)

	mu    sync.Mutex
	gates map[chat.ConversationID]*sharedGate
}

type sharedGate struct {
	Gate
	users int
}

// Use returns a conversation's gate, which stays the same until release is called.
func (s *Gates) Use(id chat.ConversationID) (_ *Gate, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gates == nil {
		s.gates = map[chat.ConversationID]*sharedGate{}
	}
	g := s.gates[id]
	if g == nil {
		g = &sharedGate{Gate: Gate{notify: func() { s.Notify(id) }}}
		s.gates[id] = g
	}
	g.users++
	return &g.Gate, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		g.users--
		if g.users == 0 {
			delete(s.gates, id)
		}
	}
}
