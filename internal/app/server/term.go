package server

import (
	"context"
	"errors"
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

// Run works until ctx ends, and then until the node has stopped in good order.
// A node that loses its lease joins again.
func (n *Node) Run(ctx context.Context) error {
	defer n.logins.Close()
	eraseLeftovers, err := n.trees.CleanUp(ctx)
	if err != nil {
		return err
	}
	n.warnOfMissingKeys(ctx)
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
		err := n.runTerm(ctx)
		if !async.IsClosed(n.joined) || errors.Is(err, cluster.ErrTwin) {
			return err
		}
		if err != nil && ctx.Err() == nil {
			n.Log.Error("this node has stopped its work, and will join again", "err", err)
			select {
			case <-time.After(n.Member.Lease / 30):
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// runTerm joins the other nodes, works until ctx ends or the lease is lost, and leaves.
func (n *Node) runTerm(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	admit := func(peers []store.Node) error { return n.admit(ctx, peers) }
	term, err := n.Member.Join(ctx, admit, func() { async.Notify(changed) })
	if err != nil {
		return err
	}
	defer n.Member.Leave()
	return n.work(ctx, term, changed)
}

// work lasts for one term. changed is ready when there may be work to take over from another node.
func (n *Node) work(ctx, term context.Context, changed <-chan struct{}) error {
	var running sync.WaitGroup
	defer running.Wait()
	// working lasts through the drain.
	working, halt := context.WithCancel(term)
	waitForSpares := n.workspaces.AllowSpares(working)
	defer waitForSpares()
	defer halt()
	// Whatever else is stuck, no agent outlasts the lease.
	cancelKill := context.AfterFunc(term, n.Launcher.KillAll)
	defer cancelKill()

	if err := n.Store.ForgetFuture(working); err != nil {
		n.Log.Error("cannot check the stored times against the clock", "err", err)
	}
	if err := n.Member.TakeAssignments(working, duties(n.apps.Get())); err != nil {
		return err
	}
	for _, lanes := range n.lanes() {
		running.Go(lanes.Start(working))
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

	// serving ends when the drain begins.
	serving, stop := async.Within(working, ctx)
	defer stop()
	running.Go(func() { panics.Restart(serving, n.Log, n.triggers.WatchAgents) })
	running.Go(func() { panics.Restart(serving, n.Log, n.environments.WatchAgents) })
	err := n.jobs.Run(serving)
	if term.Err() != nil {
		return context.Cause(term)
	}
	if ctx.Err() != nil {
		n.drain()
	}
	return err
}

// drain lets the running turns finish. If no other node is there to send their answers, it waits for that too.
func (n *Node) drain() {
	n.runner.Drain(n.settings.Get().Drain)
	if n.Member.Elsewhere(0) {
		return
	}
	select {
	case <-n.outbox.Lanes.Idle():
	case <-time.After(flushFor):
	}
}

func (n *Node) lanes() []*cluster.Lanes {
	return []*cluster.Lanes{n.inbox.Lanes, n.runner.Lanes, n.outbox.Lanes}
}

func duties(apps surface.Apps) (all []string) {
	for id := range apps {
		all = append(all, cluster.App(id))
	}
	return all
}

// heard takes another node's notification.
func (n *Node) heard(kind, key string) {
	for _, lanes := range n.lanes() {
		if lanes.Name == kind {
			lanes.Notify(key)
			return
		}
	}
	switch kind {
	case inbox.GapNotification:
		n.inbox.Missed(chat.AppID(key))
	case login.Pasted:
		n.logins.Paste(key)
	default:
		n.Member.Refresh()
	}
}

// tend takes up the duties and the work that no node has, and makes up for notifications that were lost.
// It is no job, since it keeps to the lease, goes on through the drain, and must not wait for River to find a leader.
func (n *Node) tend(ctx context.Context, changed <-chan struct{}) {
	report := func(err error) {
		if err != nil && ctx.Err() == nil {
			n.Log.Error("cannot look for stored work", "err", err)
		}
	}
	for ctx.Err() == nil {
		apps, reconfigured := n.apps.Watch()
		report(n.Member.TakeAssignments(ctx, duties(apps)))
		for _, lanes := range n.lanes() {
			report(lanes.Sweep(ctx))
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
