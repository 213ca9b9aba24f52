// Package hosts opens the hosts that people have allowed for a thread, and tells the thread of those that are refused.
package hosts

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"parley/internal/lib/panics"
	"parley/internal/pipeline/audience"
	"parley/internal/store"
	"parley/internal/workspace/worker"
)

// recheckHostsEvery bounds how long a host stays open after a notification was lost, or its approver lost their role.
const recheckHostsEvery = 10 * time.Second

// Allowed follows the hosts that are allowed for a thread, in whichever worker its session has.
type Allowed struct {
	store *store.Store
	log   *slog.Logger
	// present is nil while no worker follows them. The gateway reads it too.
	present atomic.Pointer[watcher]
}

// NewAllowed returns one that no worker follows yet.
func NewAllowed(db *store.Store, log *slog.Logger) *Allowed { return &Allowed{store: db, log: log} }

// watcher keeps a worker's hosts in line with those that are allowed for its thread. It goes by one turn's
// audience, and lasts until the next turn or the worker's end, since services and terminals work between turns.
type watcher struct {
	worker   *worker.Worker
	audience *audience.Audience
	log      *slog.Logger
	stop     func()

	// mu is held during a refresh, so that an older reading never replaces a newer one. It guards the fields below.
	mu     sync.Mutex
	byHost map[string]store.RememberedApproval
	// used holds the approvals whose use is on record, by id. One install makes hundreds of connections.
	used map[string]bool
}

// Follow opens the thread's allowed hosts in a worker, unless that has been done for this audience.
func (a *Allowed) Follow(ctx context.Context, w *worker.Worker, seenBy *audience.Audience) {
	if last := a.present.Load(); last != nil && last.worker == w && last.audience == seenBy {
		return
	}
	a.Leave()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	changed, unwatch := a.store.Watch(store.Remembered)
	var watching sync.WaitGroup
	h := &watcher{worker: w, audience: seenBy, log: a.log, used: map[string]bool{}}
	h.stop = func() {
		cancel()
		watching.Wait()
		unwatch()
	}
	h.refresh(ctx)
	a.present.Store(h)
	watching.Go(func() { panics.Log(a.log, func() { h.watch(ctx, changed) }) })
}

// Leave comes before the worker stops.
func (a *Allowed) Leave() {
	if last := a.present.Swap(nil); last != nil {
		last.stop()
	}
}

func (h *watcher) watch(ctx context.Context, changed <-chan struct{}) {
	for {
		var recheck <-chan time.Time
		if h.needsRechecks() {
			recheck = time.After(recheckHostsEvery)
		}
		select {
		case <-changed:
		case <-recheck:
		case <-ctx.Done():
			return
		}
		h.refresh(ctx)
	}
}

// needsRechecks is true while a host is open, and after a failure.
func (h *watcher) needsRechecks() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byHost == nil || len(h.byHost) > 0
}

// refresh closes every host if it cannot tell which are allowed.
func (h *watcher) refresh(ctx context.Context) {
	h.mu.Lock()
	defer h.mu.Unlock()
	all, err := h.audience.Remembered(ctx)
	if ctx.Err() != nil {
		return
	}
	h.byHost = map[string]store.RememberedApproval{}
	for _, r := range all {
		if host := r.Cover.V.Host; host != "" {
			h.byHost[host] = r
		}
	}
	if err != nil {
		h.log.Error("cannot read which hosts are allowed for the thread", "err", err)
		h.byHost = nil
	}
	h.worker.OpenHosts(slices.Sorted(maps.Keys(h.byHost)), h.use)
}

var errHostClosed = errors.New("that host is no longer allowed for this thread")

// use puts the first connection to a host on record.
func (h *watcher) use(ctx context.Context, host string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	r, allowed := h.byHost[host]
	if !allowed {
		return errHostClosed
	}
	if h.used[r.ID] {
		return nil
	}
	err := h.audience.Use(ctx, r)
	if errors.Is(err, audience.ErrRevoked) {
		return errHostClosed
	}
	if err != nil {
		h.log.Error("cannot record the use of an allowed host", "err", err)
		return errors.New("its use could not be recorded; try again")
	}
	h.used[r.ID] = true
	return nil
}
