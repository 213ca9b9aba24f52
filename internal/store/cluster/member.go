package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"parley/internal/lib/async"
	"parley/internal/lib/live"
	"parley/internal/lib/panics"
	"parley/internal/store"
)

// Why a term ends before it is left.
var (
	// ErrLapsed means that other nodes may have taken over, so this node must do nothing until it has joined again.
	ErrLapsed = errors.New("this node's lease has run out")
	// ErrTwin means that another server has joined under this node's id.
	ErrTwin = errors.New(
		"another server is running on a copy of this data folder; delete the file `node` in one of them")
)

// Changed is the kind of notification which says that a node has come or gone, or has given up a duty.
const Changed = "nodes"

// Member is this node among those that share a database.
// On SQLite it is the only node, and its lease never runs out.
type Member struct {
	Store *store.Store
	// ID names the node's data folder. A server that starts on that folder takes over from the last one at once.
	ID string
	// Address is the host and port at which the other nodes reach this one.
	Address string
	// Lease is how long other nodes wait for this node. The node renews its lease six times in that time, and stops
	// its work after two thirds of it. The last third is for the writes that are under way: the database ends a
	// transaction that is idle for that long.
	Lease time.Duration
	// FreeSlots is how many more turns the node could run, or -1 while it drains.
	FreeSlots func() int
	Log       *slog.Logger

	// until is when the node must stop unless it renews its lease. It is nil outside a term and on SQLite.
	until atomic.Pointer[time.Time]
	term  atomic.Pointer[term]
	peers atomic.Pointer[[]store.Node]

	lastWrite lastWrite
}

// term is one spell of membership.
type term struct {
	ctx         context.Context
	end         context.CancelCauseFunc
	id          string
	look        chan struct{}
	assignments *live.Value[map[string]*Assignment]
	running     sync.WaitGroup
}

// Check fails from the moment that the lease may have run out, whether or not anything has run since.
func (m *Member) Check() error {
	until := m.until.Load()
	if until == nil {
		return nil
	}
	// The monotonic clock stands still while the machine is suspended, and the wall clock can be set back.
	now := time.Now()
	if now.After(*until) || now.Round(0).After(*until) {
		return ErrLapsed
	}
	return nil
}

// Ready reports whether the node is in a term.
func (m *Member) Ready() bool {
	t := m.term.Load()
	return t != nil && t.ctx.Err() == nil && m.Check() == nil
}

// Peers lists the other nodes, as of the last look.
func (m *Member) Peers() []store.Node {
	if peers := m.peers.Load(); peers != nil {
		return *peers
	}
	return nil
}

// Elsewhere reports whether another node that is not draining has at least this much room.
func (m *Member) Elsewhere(room int64) bool {
	return slices.ContainsFunc(m.Peers(), func(n store.Node) bool { return n.Room >= room })
}

// Join begins a term, which lasts until Leave or until the context that it returns ends. admit may refuse the peers.
// All work of the term before must have ended. changed is called when there may be work to take over.
func (m *Member) Join(ctx context.Context, admit func([]store.Node) error, changed func()) (context.Context, error) {
	m.until.Store(nil)
	t := &term{id: store.NewID(), look: make(chan struct{}, 1), assignments: live.Of(map[string]*Assignment{})}
	began := time.Now()
	if err := m.addRow(ctx, t); err != nil {
		return nil, fmt.Errorf("join: %w", err)
	}
	t.ctx, t.end = context.WithCancelCause(context.WithoutCancel(ctx))
	m.term.Store(t)
	m.lastWrite.set(nil)

	// Of two nodes that join at once, at least one sees the other now.
	if _, err := m.readPeers(t); err != nil {
		m.Leave()
		return nil, err
	}
	if err := admit(m.Peers()); err != nil {
		m.Leave()
		return nil, err
	}
	if m.Store.Shared() {
		m.extend(began)
		m.Store.NotifyNodes(Changed, "")
		t.running.Go(func() { panics.Log(m.Log, func() { m.keepRenewing(t, changed) }) })
		t.running.Go(func() { m.watch(t) })
	}
	return t.ctx, nil
}

// addRow stores this node, in place of its own earlier row and of the nodes that are dead.
func (m *Member) addRow(ctx context.Context, t *term) error {
	return m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		now, err := tx.Clock(ctx)
		if err != nil {
			return err
		}
		deadBefore := now
		if !m.Store.Shared() {
			// No other node can be alive on SQLite, whatever its row says.
			deadBefore = store.At(now.AddDate(100, 0, 0))
		}
		if _, err := tx.ReapNodes(ctx, deadBefore, m.ID); err != nil {
			return err
		}
		expires := store.At(now.Add(m.Lease))
		return tx.AddNode(ctx, store.AddNodeParams{
			ID: m.ID, Term: t.id, Room: int64(m.FreeSlots()), ExpiresAt: expires, Address: m.Address,
		})
	})
}

// extend lets the node work on for two thirds of a lease, counted from before the write that renewed its row.
func (m *Member) extend(began time.Time) { m.until.Store(new(began.Add(m.Lease * 2 / 3))) }

// Leave ends the term, and lets the others take over at once. Its work must have ended.
func (m *Member) Leave() {
	t := m.term.Load()
	t.end(nil)
	t.running.Wait()
	err := m.Store.Write(t.ctx, func(ctx context.Context, tx *store.Tx) error {
		tx.NotifyNodes(Changed, "")
		return tx.DeleteNode(ctx, m.ID, t.id)
	})
	if err != nil && !errors.Is(err, ErrLapsed) {
		m.Log.Warn("cannot leave, so the other nodes wait for the lease to run out", "err", err)
	}
}

// Refresh has the node renew its own row and read the other nodes' rows now.
func (m *Member) Refresh() {
	if t := m.term.Load(); t != nil {
		async.Notify(t.look)
	}
}

// watch ends the term when the lease runs out. It has a goroutine of its own, since a renewal may hang.
func (m *Member) watch(t *term) {
	for m.Check() == nil {
		select {
		case <-time.After(m.Lease / 60):
		case <-t.ctx.Done():
			return
		}
	}
	t.end(ErrLapsed)
}

func (m *Member) keepRenewing(t *term, changed func()) {
	room := m.FreeSlots()
	wait := m.Lease / 6
	for {
		var asked bool
		select {
		case <-time.After(wait):
		case <-t.look:
			asked = true
		case <-t.ctx.Done():
			return
		}
		before := room
		room = m.FreeSlots()
		// The peers hear at once when this node becomes full, gets room again, or begins to drain.
		tellPeers := min(room, 1) != min(before, 1)
		err := m.renew(t, room, tellPeers)
		m.lastWrite.set(err)
		wait = m.Lease / 6
		if err != nil {
			m.Log.Warn("cannot renew this node's lease", "err", err)
			wait = m.Lease / 30
		}
		if gone, _ := m.readPeers(t); gone || asked {
			changed()
		}
	}
}

// renew extends the lease, and deletes the nodes that are dead. It ends the term if the lease is lost.
func (m *Member) renew(t *term, room int, tellPeers bool) error {
	began := time.Now()
	var renewed int64
	err := m.Store.Write(store.Urgent(t.ctx), func(ctx context.Context, tx *store.Tx) error {
		now, err := tx.Clock(ctx)
		if err != nil {
			return err
		}
		row := store.RenewNodeParams{ID: m.ID, Term: t.id, Room: int64(room), ExpiresAt: store.At(now.Add(m.Lease))}
		renewed, err = tx.RenewNode(ctx, row)
		if err != nil {
			return err
		}
		reaped, err := tx.ReapNodes(ctx, now, "")
		if reaped > 0 || tellPeers {
			tx.NotifyNodes(Changed, "")
		}
		return err
	})
	if err != nil {
		return err
	}
	if renewed == 0 || m.Check() != nil {
		m.lapse(t)
		return ErrLapsed
	}
	m.extend(began)
	return nil
}

// lapse ends a term whose lease is lost, with the cause.
func (m *Member) lapse(t *term) {
	m.until.Store(new(time.Time))
	nodes, _ := m.Store.ListNodes(t.ctx) // without the list, the cause is taken to be a lapse
	if slices.ContainsFunc(nodes, func(n store.Node) bool { return n.ID == m.ID && n.Term != t.id }) {
		t.end(ErrTwin)
		return
	}
	t.end(ErrLapsed)
}

// readPeers reports whether a peer has gone.
func (m *Member) readPeers(t *term) (gone bool, _ error) {
	ctx, cancel := context.WithTimeout(t.ctx, m.Lease/6)
	defer cancel()
	nodes, err := m.Store.ListNodes(ctx)
	if err != nil {
		return false, err
	}
	nodes = slices.DeleteFunc(nodes, func(n store.Node) bool { return n.ID == m.ID })
	for _, was := range m.Peers() {
		gone = gone || !slices.ContainsFunc(nodes, func(n store.Node) bool { return n.Term == was.Term })
	}
	m.peers.Store(&nodes)
	return gone, nil
}
