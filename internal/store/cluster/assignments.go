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

// App is the duty to run an app's socket, to catch up, to route its messages and to send.
func App(id chat.AppID) string { return "app " + string(id) }

// Assignment is this node's right to do a duty, which only one node at a time may do.
type Assignment struct {
	// Term is new each time that a node takes the duty.
	Term  string
	Since time.Time

	ctx context.Context
	end context.CancelFunc
}

// Bind returns a context that also ends with the assignment.
func (a *Assignment) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	return async.Within(ctx, a.ctx)
}

// Assignment returns nil unless this node has the duty.
func (m *Member) Assignment(name string) *Assignment {
	all, _ := m.Assignments()
	return all[name]
}

// Assignments returns this node's assignments, with a channel that is closed when they change.
func (m *Member) Assignments() (map[string]*Assignment, <-chan struct{}) {
	if t := m.term.Load(); t != nil {
		return t.assignments.Watch()
	}
	return nil, nil
}

// TakeAssignments takes the wanted duties that no node has. If there are peers, the node gives up the duties that it
// does not want. Only one goroutine calls Assume.
func (m *Member) TakeAssignments(ctx context.Context, wanted []string) error {
	t := m.term.Load()
	own := maps.Clone(t.assignments.Get())
	gained, err := m.takeFree(ctx, t, wanted)
	maps.Copy(own, gained)
	for name, a := range own {
		if len(m.Peers()) == 0 || slices.Contains(wanted, name) {
			continue
		}
		delete(own, name)
		go panics.Log(m.Log, func() {
			m.drop(t, name, a)
			m.Store.NotifyNodes(Changed, "")
		})
	}
	if !maps.Equal(own, t.assignments.Get()) {
		t.assignments.Set(own)
	}
	return err
}

func (m *Member) takeFree(ctx context.Context, t *term, wanted []string) (map[string]*Assignment, error) {
	stored, err := m.Store.ListAssignments(ctx)
	if err != nil {
		return nil, err
	}
	elsewhere := map[string]bool{}
	for _, a := range stored {
		elsewhere[a.Name] = a.Node != m.ID
	}
	var free []string
	for _, name := range wanted {
		if t.assignments.Get()[name] == nil && !elsewhere[name] {
			free = append(free, name)
		}
	}
	if len(free) == 0 {
		return nil, nil
	}
	// Every node takes duties in the same order, so that two nodes never wait for each other.
	slices.Sort(free)
	return m.take(t, free...)
}

// take returns an assignment for each of these duties that no other node has.
func (m *Member) take(t *term, names ...string) (map[string]*Assignment, error) {
	gained := map[string]*Assignment{}
	err := m.Store.Write(t.ctx, func(ctx context.Context, tx *store.Tx) error {
		clear(gained)
		for _, name := range names {
			a := &Assignment{Term: store.NewID(), Since: time.Now()}
			taken, err := tx.TakeAssignment(ctx, name, m.ID, a.Term)
			if err != nil {
				return err
			}
			if taken > 0 {
				gained[name] = a
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, a := range gained {
		a.ctx, a.end = context.WithCancel(t.ctx)
	}
	return gained, nil
}

// drop gives up an assignment. It keeps trying until the term ends, which gives up every assignment.
func (m *Member) drop(t *term, name string, a *Assignment) {
	a.end()
	for t.ctx.Err() == nil {
		err := m.Store.Write(t.ctx, func(ctx context.Context, tx *store.Tx) error {
			return tx.DropAssignment(ctx, name, a.Term)
		})
		if err == nil {
			return
		}
		time.Sleep(m.Lease / 30)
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
		gained, err := m.take(t, name)
		if err != nil {
			return nil, err
		}
		if a := gained[name]; a != nil {
			return func() { m.drop(t, name, a) }, nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
