package cluster

import (
	"context"
	"sync"
	"time"

	"parley/internal/store"
)

// probeFor is how long the result of a write stands.
// Anyone may ask for the health, and each write waits for the disk.
const probeFor = 2 * time.Second

// lastWrite is how the node's newest write to its own row went.
type lastWrite struct {
	mu  sync.Mutex
	at  time.Time
	err error
}

func (w *lastWrite) set(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.at = time.Now()
	w.err = err
}

// CanWrite reports whether the database takes writes. On PostgreSQL the lease's renewals show that. On SQLite there are
// none, so it makes a write of its own.
func (m *Member) CanWrite(ctx context.Context) bool {
	w := &m.lastWrite
	w.mu.Lock()
	defer w.mu.Unlock()
	if !m.Store.Shared() && time.Since(w.at) >= probeFor {
		w.err = m.Store.Write(store.Urgent(ctx), func(ctx context.Context, tx *store.Tx) error {
			return tx.TouchNode(ctx, m.ID)
		})
		w.at = time.Now()
	}
	return w.err == nil
}
