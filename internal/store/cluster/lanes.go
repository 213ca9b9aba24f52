// Package cluster keeps a node's membership and duties, and gets stored work done. Rows are the queue: a notification
// starts the work as soon as its row is committed, and a sweep picks up whatever a failure left behind.
package cluster

import (
	"context"
	"log/slog"
	"sync"

	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/store"
)

// Work is stored work that falls into lanes, each done in order by one goroutine.
type Work interface {
	// Do works until the lane has nothing left or ctx ends. notified is ready when there may be more.
	// After an error the lane is tried again at the next sweep.
	Do(ctx context.Context, lane string, notified <-chan struct{}) error
	// Pending lists the lanes that have work left.
	Pending(ctx context.Context) ([]string, error)
}

// Lanes runs a goroutine for each lane that has work, and none for the others.
type Lanes struct {
	// Name is the kind of notification by which other nodes wake these lanes.
	Name string
	work Work
	log  *slog.Logger

	mu      sync.Mutex
	ctx     context.Context          // nil while the lanes are stopped
	active  map[string]chan struct{} // notifies each lane that runs
	empty   chan struct{}            // closed while no lane runs
	running sync.WaitGroup
}

// NewLanes returns lanes that do nothing until Start.
func NewLanes(name string, work Work, log *slog.Logger) *Lanes {
	l := &Lanes{Name: name, work: work, log: log, active: map[string]chan struct{}{}, empty: make(chan struct{})}
	close(l.empty)
	return l
}

// Start has the lanes serve notifications until ctx ends. The work that is left from before waits for the first Sweep.
// The function that Start returns waits until ctx has ended and every lane has returned.
func (l *Lanes) Start(ctx context.Context) (wait func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ctx = ctx
	return func() {
		<-ctx.Done()
		l.mu.Lock()
		l.ctx = nil
		l.mu.Unlock()
		l.running.Wait()
	}
}

// NotifyAfter notifies a lane on every node, once tx has committed.
func (l *Lanes) NotifyAfter(tx *store.Tx, lane string) {
	tx.After(func() { l.Notify(lane) })
	tx.NotifyNodes(l.Name, lane)
}

// Sweep notifies every lane that has work.
func (l *Lanes) Sweep(ctx context.Context) (err error) {
	defer panics.Recover(&err)
	lanes, err := l.work.Pending(ctx)
	for _, lane := range lanes {
		l.Notify(lane)
	}
	return err
}

// Idle returns a channel that is closed once no lane is running.
func (l *Lanes) Idle() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.empty
}

// Notify has a lane look for work.
func (l *Lanes) Notify(lane string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx == nil {
		return
	}
	if notified, ok := l.active[lane]; ok {
		async.Notify(notified)
		return
	}
	if len(l.active) == 0 {
		l.empty = make(chan struct{})
	}
	ctx := l.ctx
	notified := make(chan struct{}, 1)
	l.active[lane] = notified
	l.running.Go(func() { l.runLane(ctx, lane, notified) })
}

func (l *Lanes) runLane(ctx context.Context, lane string, notified <-chan struct{}) {
	for {
		err := panics.Catch(func() error { return l.work.Do(ctx, lane, notified) })
		if err != nil && ctx.Err() == nil {
			l.log.Error("work failed and will be tried again", "lane", lane, "err", err)
		}
		if l.retire(ctx, lane) {
			return
		}
	}
}

// retire removes a lane, unless it was notified after its last look at the database.
func (l *Lanes) retire(ctx context.Context, lane string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if notified := l.active[lane]; len(notified) > 0 && ctx.Err() == nil {
		<-notified
		return false
	}
	delete(l.active, lane)
	if len(l.active) == 0 {
		close(l.empty)
	}
	return true
}
