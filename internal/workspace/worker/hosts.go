package worker

import (
	"context"
	"slices"
	"sync"

	"parley/internal/lib/live"
)

// openedHosts are those that a worker reaches beyond its agent's `network`.
type openedHosts struct {
	entries *live.Value[[]string]

	// mu guards the fields below, and the setting of entries.
	mu sync.Mutex
	// onUse is set before there is any entry.
	onUse func(ctx context.Context, entry string) error
	// isShut is true once no host may be opened any more.
	isShut bool
}

// OpenHosts lets the sandbox reach exactly these hosts besides its agent's, at public addresses, and cuts its
// connections to those that were opened before. onUse has the last word on each connection. After RestrictNetwork it
// opens none.
func (w *Worker) OpenHosts(entries []string, onUse func(ctx context.Context, entry string) error) {
	o := &w.opened
	o.mu.Lock()
	defer o.mu.Unlock()
	o.onUse = onUse
	if !o.isShut && !slices.Equal(entries, o.entries.Get()) {
		o.entries.Set(entries)
	}
}

// HasOpened reports whether OpenHosts has opened a host.
func (w *Worker) HasOpened(entry string) bool { return slices.Contains(w.opened.entries.Get(), entry) }

func (o *openedHosts) use(ctx context.Context, entry string) error {
	o.mu.Lock()
	onUse := o.onUse
	o.mu.Unlock()
	return onUse(ctx, entry)
}

func (o *openedHosts) shut() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.isShut = true
	o.entries.Set(nil)
}
