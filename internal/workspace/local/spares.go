package local

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/workspace"
	"parley/internal/workspace/capacity"
	"parley/internal/workspace/worker"
)

// spares keeps agents started ahead, each in an empty sandbox, for the next new thread.
type spares struct {
	launcher *worker.Launcher
	slots    *capacity.Pool
	log      *slog.Logger

	mu sync.Mutex
	// ctx is nil while no spare may be made.
	ctx     context.Context
	byKey   map[string]*spare
	running sync.WaitGroup
}

type spare struct {
	// offer can be received from for as long as the spare is ready.
	offer chan *worker.Worker
	stale <-chan struct{}
}

func (s *spares) open(ctx context.Context) (wait func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ctx = ctx
	s.byKey = map[string]*spare{}
	return func() {
		s.mu.Lock()
		s.ctx = nil
		s.mu.Unlock()
		s.running.Wait()
	}
}

// take returns nil unless a spare with that key is ready.
func (s *spares) take(key string) *worker.Worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.byKey[key]
	if found == nil || async.IsClosed(found.stale) {
		return nil
	}
	select {
	case w := <-found.offer:
		delete(s.byKey, key)
		return w
	default:
		return nil
	}
}

// prepare starts a spare if there is none with its key and a slot is free.
func (s *spares) prepare(wanted workspace.Spare) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx == nil || s.byKey[wanted.Key] != nil || async.IsClosed(wanted.Stale) {
		return
	}
	slot := s.slots.NewSlot()
	if !slot.Borrow() {
		return
	}
	ctx := s.ctx
	made := &spare{offer: make(chan *worker.Worker), stale: wanted.Stale}
	s.byKey[wanted.Key] = made
	s.running.Go(func() {
		defer s.forget(wanted.Key, made)
		defer slot.Leave()
		s.keep(ctx, wanted, made, slot)
	})
}

func (s *spares) forget(key string, gone *spare) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKey[key] == gone {
		delete(s.byKey, key)
	}
}

// keep starts the spare's agent, and offers it until it is taken, too old or stale, or a conversation needs its slot.
// A failure to start is not reported here, since it shows when a turn starts the agent itself.
func (s *spares) keep(ctx context.Context, wanted workspace.Spare, made *spare, slot *capacity.Slot) {
	var w *worker.Worker
	err := panics.Catch(func() (err error) {
		w, err = s.launcher.Open(ctx, wanted.Worker)
		if err != nil {
			return err
		}
		w.Offer(wanted.Tools)
		return w.Start(ctx, wanted.Model, wanted.Instructions(w.Box.Inside().Skills), "")
	})
	if w == nil {
		return
	}
	if err == nil {
		s.log.Info("a spare is ready", "agent", wanted.Worker.Agent.ID)
		select {
		case made.offer <- w:
			return
		case <-time.After(wanted.Worker.Agent.SpareFor):
		case <-slot.Changed:
		case <-made.stale:
		case <-ctx.Done():
		}
	}
	w.Close()
}
