package turn

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"parley/internal/lib/panics"
	"parley/internal/pipeline/audience"
	"parley/internal/store"
	"parley/internal/workspace/worker"
)

// recheckHostsEvery bounds how long a host stays open after a notification was lost, or its approver lost their role.
const recheckHostsEvery = 10 * time.Second

// allowedHosts keeps a worker's hosts in line with those that are allowed for its thread. It goes by one turn's
// audience, and lasts until the next turn or the worker's end, since services and terminals work between turns.
type allowedHosts struct {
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

// followHosts opens the thread's allowed hosts in the session's worker, unless that has been done for this audience.
func (s *Session) followHosts(ctx context.Context, db *store.Store, seenBy *audience.Audience) {
	w := s.workspace.Worker()
	if last := s.hosts.Load(); last != nil && last.worker == w && last.audience == seenBy {
		return
	}
	s.leaveHosts()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	changed, unwatch := db.Watch(store.Remembered)
	var watching sync.WaitGroup
	h := &allowedHosts{worker: w, audience: seenBy, log: s.log, used: map[string]bool{}}
	h.stop = func() {
		cancel()
		watching.Wait()
		unwatch()
	}
	h.refresh(ctx)
	s.hosts.Store(h)
	watching.Go(func() { panics.Log(s.log, func() { h.watch(ctx, changed) }) })
}

func (s *Session) leaveHosts() {
	if last := s.hosts.Swap(nil); last != nil {
		last.stop()
	}
}

func (h *allowedHosts) watch(ctx context.Context, changed <-chan struct{}) {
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
func (h *allowedHosts) needsRechecks() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byHost == nil || len(h.byHost) > 0
}

// refresh closes every host if it cannot tell which are allowed.
func (h *allowedHosts) refresh(ctx context.Context) {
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
func (h *allowedHosts) use(ctx context.Context, host string) error {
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
