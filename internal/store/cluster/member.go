package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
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
	// ErrLapsed means that the others may by now have taken over, so this node must do nothing until it has joined again.
	ErrLapsed = errors.New("this node's lease has run out")
	ErrTwin   = errors.New("another server is running on a copy of this data folder; delete the file `node` in one of them")
)

// Changed is the kind of ring which says that a node has come or gone, or has let go of something.
const Changed = "nodes"

// Member is this node among those that share a database. On SQLite it is the only one, and its lease never runs out.
type Member struct {
	Store *store.Store
	// ID names its data folder. A server that starts on that folder takes over from the one before at once.
	ID string
	// Lease is how long the others wait for it. It renews six times as often, and gives up after two thirds of it.
	// The last third is for what it has under way: the database ends a transaction that is idle for that long.
	Lease time.Duration
	// Room is how many more turns it could run, or -1 while it drains.
	Room func() int
	Log  *slog.Logger

	// until is nil outside a term, and on SQLite.
	until atomic.Pointer[time.Time]
	term  atomic.Pointer[term]
	peers atomic.Pointer[[]store.Node]

	lastWrite lastWrite
}

// term is one spell of membership.
type term struct {
	ctx     context.Context
	end     context.CancelCauseFunc
	id      string
	look    chan struct{}
	holds   *live.Value[map[string]*Assignment]
	running sync.WaitGroup
}

// Check fails from the moment that the lease may have run out, whether or not anything has run since.
func (m *Member) Check() error {
	// One of the two clocks stands still while the machine is suspended, and the other can be set back.
	if until := m.until.Load(); until != nil && (time.Now().After(*until) || time.Now().Round(0).After(*until)) {
		return ErrLapsed
	}
	return nil
}

// Ready reports whether it is in a term.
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
	t, began := &term{id: store.NewID(), look: make(chan struct{}, 1), holds: live.Of(map[string]*Assignment{})}, time.Now()
	err := m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		now, err := tx.Clock(ctx)
		until := store.At(now.Add(m.Lease))
		if !m.Store.Shared() {
			now = store.At(now.AddDate(100, 0, 0))
		}
		_, reapErr := tx.ReapNodes(ctx, now, m.ID)
		return cmp.Or(err, reapErr, tx.AddNode(ctx, store.AddNodeParams{ID: m.ID, Term: t.id, Room: int64(m.Room()), ExpiresAt: until}))
	})
	if err != nil {
		return nil, fmt.Errorf("join: %w", err)
	}
	t.ctx, t.end = context.WithCancelCause(context.WithoutCancel(ctx))
	m.term.Store(t)
	m.lastWrite.set(nil)
	// Of two that join at once, at least one sees the other now.
	if _, err := m.readPeers(t); cmp.Or(err, admit(m.Peers())) != nil {
		defer m.Leave()
		return nil, cmp.Or(err, admit(m.Peers()))
	}
	if m.Store.Shared() {
		m.until.Store(new(began.Add(m.Lease * 2 / 3)))
		m.Store.NotifyNodes(Changed, "")
		t.running.Go(func() { panics.Log(m.Log, func() { m.keep(t, changed) }) })
		t.running.Go(func() { m.watch(t) })
	}
	return t.ctx, nil
}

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

// Look has it read the other nodes again, and say how it stands itself.
func (m *Member) Look() {
	if t := m.term.Load(); t != nil {
		async.Notify(t.look)
	}
}

// watch is apart from keep, which may hang.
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

func (m *Member) keep(t *term, changed func()) {
	for room, wait := m.Room(), m.Lease/6; ; {
		var rung bool
		select {
		case <-time.After(wait):
		case <-t.look:
			rung = true
		case <-t.ctx.Done():
			return
		}
		before := room
		room = m.Room()
		err := m.renew(t, room, min(room, 1) != min(before, 1))
		m.lastWrite.set(err)
		wait = m.Lease / 6
		if err != nil {
			m.Log.Warn("cannot renew this node's lease", "err", err)
			wait = m.Lease / 30
		}
		if gone, _ := m.readPeers(t); gone || rung {
			changed()
		}
	}
}

func (m *Member) renew(t *term, room int, news bool) error {
	began := time.Now()
	var renewed int64
	err := m.Store.Write(store.Urgent(t.ctx), func(ctx context.Context, tx *store.Tx) error {
		now, err := tx.Clock(ctx)
		if err == nil {
			renewed, err = tx.RenewNode(ctx, store.RenewNodeParams{ID: m.ID, Term: t.id, Room: int64(room), ExpiresAt: store.At(now.Add(m.Lease))})
		}
		reaped, reapErr := tx.ReapNodes(ctx, now, "")
		if reaped > 0 || news {
			tx.NotifyNodes(Changed, "")
		}
		return cmp.Or(err, reapErr)
	})
	if err != nil {
		return err
	} else if renewed > 0 && m.Check() == nil {
		m.until.Store(new(began.Add(m.Lease * 2 / 3)))
		return nil
	}
	m.until.Store(new(time.Time))
	nodes, _ := m.Store.ListNodes(t.ctx) // without them it is taken for a lapse
	if slices.ContainsFunc(nodes, func(n store.Node) bool { return n.ID == m.ID && n.Term != t.id }) {
		t.end(ErrTwin)
	}
	t.end(ErrLapsed)
	return ErrLapsed
}

// readPeers reports whether one has gone.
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

// Fence keeps a node whose lease has run out from sending another byte on the connections that dial makes.
func (m *Member) Fence(dial func(context.Context, string, string) (net.Conn, error)) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return fenced{conn, m}, nil
	}
}

type fenced struct {
	net.Conn
	member *Member
}

func (c fenced) Write(p []byte) (int, error) {
	if err := c.member.Check(); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
