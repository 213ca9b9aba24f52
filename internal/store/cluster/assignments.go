package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/store"
)

// Triggers is the duty to begin the runs that have fired.
const Triggers = "triggers"

// App is the duty to run an app's socket, to catch up, to route its messages and to send.
func App(id chat.AppID) string { return "app " + string(id) }

// Assignment is this node's right to do something that only one may.
type Assignment struct {
	// Term is new with each hold.
	Term  string
	Since time.Time

	ctx context.Context
	end context.CancelFunc
}

// Bind returns a context that also ends with the hold.
func (h *Assignment) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	return async.Within(ctx, h.ctx)
}

// Duty is nil unless this node has it.
func (m *Member) Duty(name string) *Assignment {
	all, _ := m.Duties()
	return all[name]
}

// Duties gives those that it has in this term, with a channel that is closed when that changes.
func (m *Member) Duties() (map[string]*Assignment, <-chan struct{}) {
	if t := m.term.Load(); t != nil {
		return t.holds.Watch()
	}
	return nil, nil
}

// Assume takes those of these duties that no node has. If there are peers, it gives up its others. One goroutine calls it.
func (m *Member) Assume(ctx context.Context, wanted []string) error {
	t := m.term.Load()
	taken, err := m.Store.ListAssignments(ctx)
	held := maps.Clone(t.holds.Get())
	// In one order, so that two nodes never wait for each other.
	free := slices.DeleteFunc(slices.Sorted(slices.Values(wanted)), func(name string) bool {
		return held[name] != nil || slices.ContainsFunc(taken, func(h store.Assignment) bool { return h.Name == name && h.Node != m.ID })
	})
	if err == nil && len(free) > 0 {
		var gained map[string]*Assignment
		gained, err = m.take(t, free...)
		maps.Copy(held, gained)
	}
	for name, h := range held {
		if len(m.Peers()) > 0 && !slices.Contains(wanted, name) {
			delete(held, name)
			go panics.Log(m.Log, func() { m.drop(t, name, h, true) })
		}
	}
	if !maps.Equal(held, t.holds.Get()) {
		t.holds.Set(held)
	}
	return err
}

func (m *Member) take(t *term, names ...string) (map[string]*Assignment, error) {
	gained := map[string]*Assignment{}
	err := m.Store.Write(t.ctx, func(ctx context.Context, tx *store.Tx) error {
		clear(gained)
		for _, name := range names {
			h := &Assignment{Term: store.NewID(), Since: time.Now()}
			if n, err := tx.TakeAssignment(ctx, name, m.ID, h.Term); err != nil {
				return err
			} else if n > 0 {
				gained[name] = h
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, h := range gained {
		h.ctx, h.end = context.WithCancel(t.ctx)
	}
	return gained, nil
}

// drop tries until the term ends, which lets go of everything.
func (m *Member) drop(t *term, name string, h *Assignment, tell bool) {
	for h.end(); t.ctx.Err() == nil; time.Sleep(m.Lease / 30) {
		if m.Store.Write(t.ctx, func(ctx context.Context, tx *store.Tx) error { return tx.DropAssignment(ctx, name, h.Term) }) == nil {
			break
		}
	}
	if tell {
		m.Store.NotifyNodes(Changed, "")
	}
}

// Lock waits until no other node has this name. The caller keeps out its own node's other goroutines.
func (m *Member) Lock(ctx context.Context, name string) (unlock func(), _ error) {
	if !m.Store.Shared() {
		return func() {}, nil
	}
	for {
		t := m.term.Load()
		if t == nil {
			return nil, ErrLapsed
		}
		if gained, err := m.take(t, name); err != nil || gained[name] != nil {
			return func() { m.drop(t, name, gained[name], false) }, err
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
