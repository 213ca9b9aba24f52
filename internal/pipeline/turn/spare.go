package turn

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/prompt"
	"parley/internal/workspace/worker"
)

// Spares keeps an agent started ahead, in an empty sandbox, for the next new thread.
type Spares struct {
	mu sync.Mutex
	// ctx is set while it is open.
	ctx     context.Context
	ready   map[purpose]*spare
	running sync.WaitGroup
}

// purpose is all that a spare is started with and cannot change.
type purpose struct {
	agent   chat.AgentID
	surface chat.Surface
	launch
	// tools has their names.
	tools string
}

type spare struct {
	// worker is ready to be received from for as long as the spare is of use.
	worker chan *worker.Worker
	// stale is closed when the configuration changes.
	stale <-chan struct{}
}

// Open lets spares be made until ctx ends. After that, wait returns once none is left.
func (s *Spares) Open(ctx context.Context) (wait func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ctx, s.ready = ctx, map[purpose]*spare{}
	return func() {
		s.mu.Lock()
		s.ctx = nil
		s.mu.Unlock()
		s.running.Wait()
	}
}

// sparePurpose is the zero one for a turn that needs more than an empty tree and the shared key.
func (t *turn) sparePurpose(wanted launch) purpose {
	if a := t.agent; a.SpareFor == 0 || !t.Launcher.Movable || len(a.Repos)+len(a.Servers)+len(a.Setup) > 0 || t.payer.Personal() || t.row.Memory != "" || t.row.OneShot || a.OneShot {
		return purpose{}
	}
	var names strings.Builder
	for _, tool := range t.permitted(nil) {
		names.WriteString(tool.FullName() + " ")
	}
	return purpose{t.agent.ID, t.row.Surface, wanted, names.String()}
}

// take returns nil unless one is ready.
func (s *Spares) take(p purpose) *worker.Worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.ready[p]; found != nil && !async.IsClosed(found.stale) {
		select {
		case w := <-found.worker:
			delete(s.ready, p)
			return w
		default:
		}
	}
	return nil
}

// prepareSpare starts one like this turn's worker, if there is none and a seat is free. It gives that up to any conversation.
func (t *turn) prepareSpare(p purpose) {
	s := t.Spares
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx == nil || s.ready[p] != nil || async.IsClosed(t.reconfigured) {
		return
	}
	seat := t.Seats.NewSlot()
	if !seat.Borrow() {
		return
	}
	ctx, r, a, offered, made := s.ctx, t.Runner, t.agent, t.permitted(nil), &spare{make(chan *worker.Worker), t.reconfigured}
	s.ready[p] = made
	s.running.Go(func() {
		defer func() {
			seat.Leave()
			s.mu.Lock()
			defer s.mu.Unlock()
			maps.DeleteFunc(s.ready, func(_ purpose, other *spare) bool { return other == made })
		}()
		var w *worker.Worker
		// A failure, also a panic, shows when a turn starts the agent itself.
		err := panics.Catch(func() (err error) {
			w, err = r.Launcher.Open(worker.Spec{Agent: a, Agents: r.Agents})
			if err != nil {
				return err
			}
			w.Offer(offered)
			return w.Start(ctx, p.model, prompt.Instructions(a, p.surface, "", w.Box.Inside().Skills), "")
		})
		if w == nil {
			return
		}
		if err == nil {
			r.Log.Info("a spare is ready", "agent", a.ID)
			select {
			case made.worker <- w:
				return
			case <-time.After(a.SpareFor):
			case <-seat.Changed:
			case <-made.stale:
			case <-ctx.Done():
			}
		}
		w.Close()
	})
}

// useSpare moves one into the conversation's empty folder, if one is ready.
func (t *turn) useSpare() bool {
	if t.worker = t.Spares.take(t.spare); t.worker != nil && (!t.worker.Alive() || t.worker.Move(t.Launcher.Folder(t.row.ID)) != nil) {
		t.dismiss()
	}
	return t.worker != nil
}
