package disk

import (
	"context"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"parley/internal/lib/async"
	"parley/internal/lib/panics"
)

const (
	// A fast writer adds about a gigabyte a second, so the free space is read more often once little is left.
	slowPoll, fastPoll = 500 * time.Millisecond, 25 * time.Millisecond
	fastBelow          = 2 << 30
	// idlePoll is for the ballast, while no sandbox is open.
	idlePoll = time.Minute
	// measureEvery catches a sandbox whose growth is hidden because something else frees as much.
	measureEvery = 5 * time.Minute
	// firstMeasure is how much must be written to the disk before a new sandbox is measured at all.
	firstMeasure = 256 << 20
	// maxLeeway is what a turn may write in a sandbox that is over its limit, so that the agent can clean up.
	maxLeeway = 64 << 20
)

// Guard watches the data folder's disk and the sandboxes on it.
type Guard struct {
	space   func() Space
	ballast *Ballast
	log     *slog.Logger
	// opened and measureDue wake the two loops of Run.
	opened, measureDue chan struct{}

	mu      sync.Mutex
	watches map[*Watch]bool
	// consumed adds up every fall in the free space. No sandbox can have grown by more.
	consumed int64

	// relieving is held during a search for the sandbox that fills the disk. It guards searchedAt, which is the free
	// space at the last search that found none, or -1.
	relieving  sync.Mutex
	searchedAt int64
}

// NewGuard returns a guard that stops nothing until Run. If the disk is full already, it makes room for a start.
func NewGuard(dir string, space func() Space, log *slog.Logger) *Guard {
	g := &Guard{
		space: space, ballast: &Ballast{Path: filepath.Join(dir, "ballast"), Space: space}, log: log,
		opened: make(chan struct{}, 1), measureDue: make(chan struct{}, 1), watches: map[*Watch]bool{}, searchedAt: -1,
	}
	g.ballast.Release()
	return g
}

// Low reports whether new turns have to wait for room.
func (g *Guard) Low() bool { return g.space().Low() }

// MakeRoom is for a database write that found the disk full. It stops the sandbox that is responsible, or else
// releases some ballast. It reports whether there is room again.
func (g *Guard) MakeRoom() bool {
	g.relieve()
	return g.ballast.Release()
}

// Watch begins to watch a sandbox, and begins its first turn. The watch must be closed.
func (g *Guard) Watch(s Sandbox) *Watch {
	w := &Watch{guard: g, sandbox: s, stopped: make(chan struct{})}
	w.BeginTurn()
	g.mu.Lock()
	defer g.mu.Unlock()
	w.measureAfter, w.measureBy = g.consumed+min(s.Limit, firstMeasure), time.Now().Add(measureEvery)
	g.watches[w] = true
	async.Notify(g.opened)
	return w
}

// Run guards until ctx ends. Limits have a loop of their own, since measuring a large tree takes seconds.
func (g *Guard) Run(ctx context.Context) {
	var limits sync.WaitGroup
	defer limits.Wait()
	// After a panic below, the loop for the limits must end too.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	limits.Go(func() {
		for {
			select {
			case <-g.measureDue:
				panics.Log(g.log, g.enforceLimits)
			case <-ctx.Done():
				return
			}
		}
	})
	var filledAt time.Time
	for before := g.space(); ctx.Err() == nil; {
		now := g.space()
		g.noteConsumed(before.Free - now.Free)
		before = now
		g.relieve()
		if time.Since(filledAt) >= idlePoll {
			filledAt = time.Now()
			if err := g.ballast.Fill(); err != nil {
				g.log.Warn("cannot reserve disk space for the database", "err", err)
			}
		}
		select {
		case <-time.After(g.pollAfter(now)):
		case <-g.opened:
		case <-ctx.Done():
		}
	}
}

func (g *Guard) pollAfter(now Space) time.Duration {
	switch {
	case len(g.watched()) == 0:
		return idlePoll
	case now.Free < fastBelow:
		return fastPoll
	default:
		return slowPoll
	}
}

func (g *Guard) watched() []*Watch {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.watches))
}

func (g *Guard) noteConsumed(bytes int64) {
	g.mu.Lock()
	g.consumed += max(bytes, 0)
	g.mu.Unlock()
	if due, _ := g.dueForMeasure(); len(due) > 0 {
		async.Notify(g.measureDue)
	}
}

// dueForMeasure lists the sandboxes that may have passed their limits.
func (g *Guard) dueForMeasure() (due []*Watch, consumed int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for w := range g.watches {
		if w.sandbox.Limit > 0 && !async.IsClosed(w.stopped) && (g.consumed >= w.measureAfter || time.Now().After(w.measureBy)) {
			due = append(due, w)
		}
	}
	return due, g.consumed
}

func (g *Guard) enforceLimits() {
	due, consumed := g.dueForMeasure()
	for _, w := range due {
		used, limit := w.measure(), w.sandbox.Limit
		leeway := min(maxLeeway, limit/10)
		if used.total > limit && used.written > leeway {
			w.stop(Overrun{Used: used.total, Limit: limit})
			continue
		}
		g.mu.Lock()
		w.measureAfter, w.measureBy = consumed+max(limit-used.total, leeway), time.Now().Add(measureEvery)
		g.mu.Unlock()
	}
}

// relieve stops sandboxes, the one that has written most first, for as long as they are what fills the disk.
func (g *Guard) relieve() {
	g.relieving.Lock()
	defer g.relieving.Unlock()
	for {
		space := g.space()
		if !space.critical() {
			g.searchedAt = -1
			return
		}
		// Another search makes sense only once the space has fallen further.
		if g.searchedAt >= 0 && space.Free >= g.searchedAt/2 {
			return
		}
		culprit, used := g.findCulprit(space)
		if culprit == nil {
			g.searchedAt = space.Free
			return
		}
		culprit.stop(Overrun{FilledDisk: true, Used: used.total, Limit: culprit.sandbox.Limit})
		g.mu.Lock()
		delete(g.watches, culprit)
		g.mu.Unlock()
	}
}

// findCulprit returns the sandbox that has written most in its turn. It returns nil if the sandboxes account for less
// than half of the space that has gone since that turn began, since then something else is filling the disk.
func (g *Guard) findCulprit(space Space) (culprit *Watch, most usage) {
	var written int64
	for _, w := range g.watched() {
		used := w.measure()
		written += used.written
		if used.written > most.written {
			culprit, most = w, used
		}
	}
	if culprit == nil {
		return nil, most
	}
	_, freeThen := culprit.turn()
	if gone := freeThen - space.Free; written < gone/2 || most.written < space.Reserve()/8 {
		return nil, most
	}
	return culprit, most
}
