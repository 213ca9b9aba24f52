package disk

import (
	"context"
	"log/slog"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"parley/internal/lib/async"
	"parley/internal/lib/panics"
)

const (
	// The free space is read more often on a disk that is tight.
	slowPoll, fastPoll = 500 * time.Millisecond, 25 * time.Millisecond
	// idlePoll is for the ballast, while no sandbox is open.
	idlePoll = time.Minute
	// checkEvery catches a sandbox whose growth is hidden because something else frees as much.
	checkEvery = 5 * time.Minute
	// firstCheck is how much must be written to the disk before a new sandbox's limit is checked at all.
	firstCheck = 256 << 20
	// maxLeeway is what a turn may write in a sandbox that is over its limit, so that the agent can clean up.
	maxLeeway = 64 << 20
)

// Guard watches the data folder's disk and the sandboxes on it.
type Guard struct {
	space   func() Space
	ballast *ballast
	log     *slog.Logger
	// changed and walkDue wake the two loops of Run.
	changed, walkDue chan struct{}

	mu      sync.Mutex
	watches map[*Watch]bool
	// consumed adds up every fall in the free bytes. No sandbox can have grown by more.
	consumed int64

	// relieving is held during a search for the sandbox that fills the disk. It guards searchedAt, which is what was
	// free at the last search that found none, or nil.
	relieving  sync.Mutex
	searchedAt *amount
}

// NewGuard returns a guard that stops nothing until Run. If the disk is full already, it makes room for a start.
func NewGuard(dir string, space func() Space, log *slog.Logger) *Guard {
	g := &Guard{
		space:   space,
		ballast: newBallast(dir, space),
		log:     log,
		changed: make(chan struct{}, 1),
		walkDue: make(chan struct{}, 1),
		watches: map[*Watch]bool{},
	}
	g.ballast.release()
	return g
}

// Low reports whether new turns have to wait for room.
func (g *Guard) Low() bool { return g.space().Low() }

// MakeRoom is for a database write that found the disk full. It stops the sandbox that is responsible, or else
// releases some ballast. It reports whether there is room again.
func (g *Guard) MakeRoom() bool {
	g.relieve()
	return g.ballast.release()
}

// Watch begins to watch a sandbox, and begins its first turn. The watch must be closed.
func (g *Guard) Watch(s Sandbox) *Watch {
	w := &Watch{guard: g, sandbox: s, stopped: make(chan struct{}), leastUsed: math.MaxInt64}
	w.BeginTurn()
	g.mu.Lock()
	defer g.mu.Unlock()
	w.checkAfter = g.consumed + min(s.Limit, firstCheck)
	w.checkBy = time.Now().Add(checkEvery)
	g.watches[w] = true
	async.Notify(g.changed)
	return w
}

func (g *Guard) forget(w *Watch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.watches, w)
}

func (g *Guard) watched() []*Watch {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.watches))
}

// Run guards until ctx ends. Samples and limits have a loop of their own, since walking a large tree takes seconds.
func (g *Guard) Run(ctx context.Context) {
	var walking sync.WaitGroup
	defer walking.Wait()
	// After a panic in poll, the other loop must end too.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	walking.Go(func() { g.walkWhenDue(ctx) })
	g.poll(ctx)
}

func (g *Guard) poll(ctx context.Context) {
	var filledAt time.Time
	before := g.space()
	for ctx.Err() == nil {
		now := g.space()
		g.noteConsumed(before.Free - now.Free)
		before = now
		async.Notify(g.walkDue)
		g.relieve()
		if time.Since(filledAt) >= idlePoll {
			filledAt = time.Now()
			if err := g.ballast.fill(); err != nil {
				g.log.Warn("cannot reserve disk space for the database", "err", err)
			}
		}
		select {
		case <-time.After(g.pollAfter(now)):
		case <-g.changed:
		case <-ctx.Done():
		}
	}
}

func (g *Guard) pollAfter(now Space) time.Duration {
	switch {
	case len(g.watched()) == 0:
		return idlePoll
	case now.tight():
		return fastPoll
	default:
		return slowPoll
	}
}

func (g *Guard) noteConsumed(bytes int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.consumed += max(bytes, 0)
}

func (g *Guard) walkWhenDue(ctx context.Context) {
	for {
		select {
		case <-g.walkDue:
			panics.Log(g.log, g.takeSamples)
			panics.Log(g.log, g.enforceLimits)
		case <-ctx.Done():
			return
		}
	}
}

func (g *Guard) takeSamples() {
	space := g.space()
	for _, w := range g.watched() {
		if w.needsSample(space) {
			w.sample()
		}
	}
}

// dueForCheck lists the sandboxes that may have passed their limits.
func (g *Guard) dueForCheck() (due []*Watch, consumed int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for w := range g.watches {
		if w.sandbox.Limit == 0 || async.IsClosed(w.stopped) {
			continue
		}
		if g.consumed >= w.checkAfter || time.Now().After(w.checkBy) {
			due = append(due, w)
		}
	}
	return due, g.consumed
}

func (g *Guard) enforceLimits() {
	due, consumed := g.dueForCheck()
	for _, w := range due {
		from, _ := w.state()
		used := w.measure(from)
		total, limit := used.total.bytes, w.sandbox.Limit
		leeway := min(maxLeeway, limit/10)

		g.mu.Lock()
		w.leastUsed = min(w.leastUsed, total)
		// leastUsed catches a sandbox that grows in turns which each end before they are measured.
		grown := max(used.growth.bytes, total-w.leastUsed)
		w.checkAfter = consumed + max(limit-total, leeway)
		w.checkBy = time.Now().Add(checkEvery)
		g.mu.Unlock()

		if total > limit && grown > leeway {
			w.stopAtLimit(total)
		}
	}
}

// relieve stops sandboxes, the one that is growing most first, for as long as they are what fills the disk.
func (g *Guard) relieve() {
	g.relieving.Lock()
	defer g.relieving.Unlock()
	for {
		space := g.space()
		if !space.critical() {
			g.searchedAt = nil
			return
		}
		free, scarce := space.free(), space.scarce()
		// Another search makes sense only once the space has fallen further.
		if g.searchedAt != nil && free.of(scarce) >= g.searchedAt.of(scarce)/2 {
			return
		}
		culprit := g.findCulprit(space)
		if culprit == nil {
			g.searchedAt = &free
			return
		}
		culprit.stopAtFullDisk(scarce)
		g.forget(culprit)
	}
}

// findCulprit returns the sandbox that has grown most since its mark. It returns nil if the sandboxes account for less
// than half of what has gone since that mark, since then something else is filling the disk.
func (g *Guard) findCulprit(space Space) *Watch {
	scarce := space.scarce()
	var culprit *Watch
	var most, together, gone int64
	for _, w := range g.watched() {
		from, last := w.state()
		grown := max(w.measure(from).growth.minus(last.growth).of(scarce), 0)
		together += grown
		if grown > most {
			culprit, most = w, grown
			gone = last.free.minus(space.free()).of(scarce)
		}
	}
	if together < gone/2 || most < space.reserve().of(scarce)/8 {
		return nil
	}
	return culprit
}
