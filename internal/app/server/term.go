package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/people/login"
	"parley/internal/pipeline/inbox"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/surface"
)

// flushFor is how long a stopping server keeps trying to send. What is left goes after the restart.
const flushFor = 5 * time.Second

// Run works until ctx ends, and then until it has stopped in good order. A node that loses its lease joins again.
func (n *Node) Run(ctx context.Context) error {
	defer n.logins.Close()
	eraseLeftovers, err := n.trees.CleanUp(ctx)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	// Turns go on through the drain, so the disk is guarded until the very end.
	guarding, stopGuarding := context.WithCancel(context.WithoutCancel(ctx))
	defer stopGuarding()
	running.Go(func() { panics.Restart(guarding, n.Log, n.Launcher.Disk.Run) })
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running.Go(func() { panics.Log(n.Log, eraseLeftovers) })
	running.Go(func() { panics.Restart(ctx, n.Log, n.auditSettings) })
	for ctx.Err() == nil {
		changed := make(chan struct{}, 1)
		term, err := n.Member.Join(ctx, func(peers []store.Node) error { return n.admit(ctx, peers) }, func() { async.Notify(changed) })
		if err == nil {
			err = n.work(ctx, term, changed)
			n.Member.Leave()
		}
		if !async.IsClosed(n.joined) || errors.Is(err, cluster.ErrTwin) {
			return err
		} else if err != nil && ctx.Err() == nil {
			n.Log.Error("this node has stopped its work, and will join again", "err", err)
			select {
			case <-time.After(n.Member.Lease / 30):
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// work lasts for one term.
func (n *Node) work(ctx, term context.Context, changed <-chan struct{}) error {
	var running sync.WaitGroup
	defer running.Wait()
	working, halt := context.WithCancel(term)
	defer n.workspaces.AllowSpares(working)()
	defer halt()
	// Whatever else is stuck, no agent outlasts the lease.
	defer context.AfterFunc(term, n.Launcher.KillAll)()
	if err := n.Store.ForgetFuture(working); err != nil {
		n.Log.Error("cannot check the stored times against the clock", "err", err)
	}
	if err := n.Member.Assume(working, n.duties(n.inbox.Apps.Get())); err != nil {
		return err
	}
	for _, l := range n.lanes() {
		running.Go(func() { l.Run(working) })
	}
	running.Go(func() {
		panics.Restart(working, n.Log, func(ctx context.Context) { n.Store.ListenToNodes(ctx, n.heard) })
	})
	running.Go(func() { panics.Restart(working, n.Log, func(ctx context.Context) { n.tend(ctx, changed) }) })
	// The apps listen through the drain, so that people hear that the server is stopping.
	running.Go(func() { n.inbox.Listen(working) })
	if !async.IsClosed(n.joined) {
		close(n.joined)
	}

	serving, stop := async.Within(working, ctx)
	defer stop()
	running.Go(func() { panics.Restart(serving, n.Log, n.triggers.Tick) })
	running.Go(func() {
		n.every(serving, 10*time.Minute, n.files.Prune, n.runner.Leftovers, n.trees.CountDamaged, n.tendCopies)
	})
	err := cluster.RunChores(serving, n.Store, n.Log,
		cluster.Chore{Name: "prune", Every: time.Hour, Do: n.inbox.Prune},
		cluster.Chore{Name: "scrub", Every: 10 * time.Minute, Do: n.trees.Scrub},
		cluster.Chore{Name: "strays", Every: time.Hour, Do: n.trees.SweepStrays},
		cluster.Chore{Name: "index", Every: 10 * time.Second, Do: n.Ops.Index},
		cluster.Chore{Name: "forget", Every: 10 * time.Minute, Do: func(ctx context.Context) error { return n.Ops.ForgetIdle(ctx, n.settings.Get().ForgetAfter) }})
	if term.Err() != nil || ctx.Err() == nil {
		return cmp.Or(context.Cause(term), err)
	}
	n.runner.Drain(n.settings.Get().Drain)
	if !n.Member.Elsewhere(0) {
		select {
		case <-n.outbox.Lanes.Idle():
		case <-time.After(flushFor):
		}
	}
	return err
}

func (n *Node) lanes() []*cluster.Lanes {
	return []*cluster.Lanes{n.inbox.Lanes, n.runner.Lanes, n.outbox.Lanes, n.triggers.Lanes}
}

func (*Node) duties(apps surface.Apps) []string {
	all := []string{cluster.Triggers}
	for id := range apps {
		all = append(all, cluster.App(id))
	}
	return all
}

// heard takes another node's ring.
func (n *Node) heard(kind, key string) {
	switch i := slices.IndexFunc(n.lanes(), func(l *cluster.Lanes) bool { return l.Name == kind }); {
	case i >= 0:
		n.lanes()[i].Notify(key)
	case kind == inbox.Gap:
		n.inbox.Missed(chat.AppID(key))
	case kind == login.Pasted:
		n.logins.Paste(key)
	default:
		n.Member.Look()
	}
}

// tend takes up the duties and the work that nobody has, and makes up for rings that were lost.
func (n *Node) tend(ctx context.Context, changed <-chan struct{}) {
	for ctx.Err() == nil {
		apps, reconfigured := n.inbox.Apps.Watch()
		err := n.Member.Assume(ctx, n.duties(apps))
		for _, l := range n.lanes() {
			err = cmp.Or(err, l.Sweep(ctx))
		}
		if err != nil && ctx.Err() == nil {
			n.Log.Error("cannot look for stored work", "err", err)
		}
		if n.Store.Shared() {
			n.Store.NotifyAllWatchers()
		}
		select {
		case <-time.After(n.Member.Lease / 3):
		case <-changed:
		case <-reconfigured:
		case <-ctx.Done():
		}
	}
}

// every does the upkeep of this node's own disk, soon after the start and then again and again.
func (n *Node) every(ctx context.Context, period time.Duration, chores ...func(context.Context) error) {
	for wait := time.Second / 2; ; wait = period {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		for _, do := range chores {
			err := panics.Catch(func() error { return do(ctx) })
			if err != nil && ctx.Err() == nil {
				n.Log.Error("upkeep failed", "err", err)
			}
		}
	}
}
