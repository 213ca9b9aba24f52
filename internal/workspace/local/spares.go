package local

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/workspace"
	"parley/internal/workspace/capacity"
	"parley/internal/workspace/worker"
)

// spares keeps agents started ahead, each in a sandbox of its own, for the next new thread.
type spares struct {
	launcher *worker.Launcher
	slots    *capacity.Pool
	log      *slog.Logger

	mu sync.Mutex
	// ctx is nil while no spare may be made.
	ctx     context.Context
	byKind  map[string]*spare
	running sync.WaitGroup
}

type spare struct {
	// offer can be received from for as long as the spare is ready.
	offer   chan *worker.Worker
	version string
	// end gives the spare up.
	end   context.CancelFunc
	stale <-chan struct{}
}

func (s *spares) open(ctx context.Context) (wait func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ctx = ctx
	s.byKind = map[string]*spare{}
	return func() {
		s.mu.Lock()
		s.ctx = nil
		s.mu.Unlock()
		s.running.Wait()
	}
}

// take returns nil unless a spare with that key is ready.
func (s *spares) take(key workspace.SpareKey) *worker.Worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.byKind[key.Kind]
	if found == nil || found.version != key.Version || async.IsClosed(found.stale) {
		return nil
	}
	select {
	case w := <-found.offer:
		delete(s.byKind, key.Kind)
		return w
	default:
		return nil
	}
}

// prepare starts a spare if there is none with its key and a slot is free.
func (s *spares) prepare(wanted workspace.Spare) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx == nil || async.IsClosed(wanted.Stale) {
		return
	}
	if other := s.byKind[wanted.Key.Kind]; other != nil {
		if other.version == wanted.Key.Version && !async.IsClosed(other.stale) {
			return
		}
		other.end()
	}
	slot := s.slots.NewSlot()
	if !slot.Borrow() {
		return
	}
	ctx, end := context.WithCancel(s.ctx)
	made := &spare{offer: make(chan *worker.Worker), version: wanted.Key.Version, end: end, stale: wanted.Stale}
	s.byKind[wanted.Key.Kind] = made
	s.running.Go(func() {
		defer end()
		defer s.forget(wanted.Key.Kind, made)
		defer slot.Leave()
		s.keep(ctx, wanted, made, slot)
	})
}

func (s *spares) forget(kind string, gone *spare) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKind[kind] == gone {
		delete(s.byKind, kind)
	}
}

// keep starts the spare's agent, and offers it until it is taken, too old or stale, or a conversation needs its slot.
// A failure to start is not reported here, since it shows when a turn starts the agent itself.
func (s *spares) keep(ctx context.Context, wanted workspace.Spare, made *spare, slot *capacity.Slot) {
	var w *worker.Worker
	err := panics.Catch(func() (err error) {
		w, err = s.launcher.OpenSpare(ctx, wanted.Worker, wanted.Base)
		if err != nil {
			return err
		}
		return startAll(ctx, w, wanted)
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

// errIncomplete means that a spare lacks something, which a turn would have to tell its thread of.
var errIncomplete = errors.New("a service or an MCP server has failed")

func startAll(ctx context.Context, w *worker.Worker, wanted workspace.Spare) error {
	failed := w.Services.Ensure(ctx, wanted.Services)
	missing := w.Offer(ctx, wanted.Tools)
	if len(failed) > 0 || len(missing) > 0 {
		return errIncomplete
	}
	return w.Start(ctx, wanted.Model, wanted.Project, wanted.Instructions(w.Box.Inside().Skills), "")
}
