// Package cluster sees to it that stored work gets done. Rows are the queue: a doorbell starts the
// work as soon as its row is committed, and a sweep picks up whatever a failure left behind.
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
	// Do works until the lane has nothing left or ctx ends. bell is ready when there may be more.
	// After an error the lane is tried again at the next sweep.
	Do(ctx context.Context, lane string, bell <-chan struct{}) error
	// Pending lists the lanes that have work left.
	Pending(ctx context.Context) ([]string, error)
}

// Lanes runs a goroutine for each lane that has work, and none for the others.
type Lanes struct {
	// Name is the kind of ring by which other nodes wake them.
	Name string
	work Work
	log  *slog.Logger

	mu      sync.Mutex
	ctx     context.Context // set while Run runs
	bells   map[string]chan struct{}
	empty   chan struct{} // closed while no lane runs
	running sync.WaitGroup
}

// NewLanes returns lanes that do nothing until Run.
func NewLanes(name string, work Work, log *slog.Logger) *Lanes {
	l := &Lanes{Name: name, work: work, log: log, bells: map[string]chan struct{}{}, empty: make(chan struct{})}
	close(l.empty)
	return l
}

// Run takes up the work that is left from before, then serves the doorbell until ctx ends.
// It returns when every lane has.
func (l *Lanes) Run(ctx context.Context) {
	l.mu.Lock()
	l.ctx = ctx
	l.mu.Unlock()
	if err := l.Sweep(ctx); err != nil && ctx.Err() == nil {
		l.log.Error("cannot list stored work", "err", err)
	}
	<-ctx.Done()
	l.mu.Lock()
	l.ctx = nil
	l.mu.Unlock()
	l.running.Wait()
}

// NotifyAfter rings a lane on every node, once tx has committed.
func (l *Lanes) NotifyAfter(tx *store.Tx, lane string) {
	tx.After(func() { l.Notify(lane) })
	tx.NotifyNodes(l.Name, lane)
}

// Sweep rings every lane that has work.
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
	if running, ok := l.bells[lane]; ok {
		async.Notify(running)
		return
	}
	if len(l.bells) == 0 {
		l.empty = make(chan struct{})
	}
	ctx, bell := l.ctx, make(chan struct{}, 1)
	l.bells[lane] = bell
	l.running.Go(func() {
		for again := true; again; again = !l.retire(ctx, lane) {
			err := panics.Catch(func() error { return l.work.Do(ctx, lane, bell) })
			if err != nil && ctx.Err() == nil {
				l.log.Error("work failed and will be tried again", "lane", lane, "err", err)
			}
		}
	})
}

// retire removes a lane, unless it was rung after its last look at the database.
func (l *Lanes) retire(ctx context.Context, lane string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if bell := l.bells[lane]; len(bell) > 0 && ctx.Err() == nil {
		<-bell
		return false
	}
	delete(l.bells, lane)
	if len(l.bells) == 0 {
		close(l.empty)
	}
	return true
}
