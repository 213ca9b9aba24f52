package conversation

import (
	"context"
	"errors"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/phase"
	"parley/internal/pipeline/turnspec"
	"parley/internal/pipeline/visit"
	"parley/internal/store"
	"parley/internal/workspace"
)

const (
	// Nothing announces that a visitor's linger is over, so a visited conversation looks again.
	lookForVisitorsEvery = 15 * time.Second
	// saveVisitEvery bounds what a visitor loses with the node's disk.
	saveVisitEvery = 5 * time.Minute
)

// visitors is the loop's side of a conversation's gate.
type visitors struct {
	gate *visit.Gate
	// notified is the loop's own channel, which a waking listens to in the loop's place.
	notified <-chan struct{}
	// queued is true while a place in the queue for a slot is kept for those who wait.
	queued bool
	// since is when the sandbox was woken, or its last turn ended. savedAt is when its last save began.
	since, savedAt time.Time
}

// keepAwake reports whether the conversation has to stay awake for visitors.
func (v *visitors) keepAwake() bool {
	_, waiting := v.gate.Waiting()
	return waiting || v.gate.Visited()
}

// endTurn follows each turn, once its save has begun.
func (v *visitors) endTurn() {
	v.since = time.Now()
	v.savedAt = v.since
	v.gate.TakeUse()
	v.gate.Unbar()
}

// tendVisitors follows each reading of the inbox, so messages and commands go first.
func (c *conversation) tendVisitors(ctx context.Context, messagesWaiting bool) error {
	v := &c.visitors
	if why := c.closedToVisitors(); why != "" {
		v.gate.Shut(why)
		v.gate.Refuse(why)
	}
	if c.phase.HasTurn() || messagesWaiting {
		// The slot is the turn's, and the turn opens the gate once its sandbox is ready.
		v.queued = false
		if c.phase == phase.WaitingForRoom && c.announced.Announced() {
			v.gate.Refuse(visit.ErrFull)
		}
		return nil
	}
	if err := c.wakeForVisitors(ctx); err != nil {
		return err
	}
	c.workspace.SetVisited(v.gate.Visited())
	terminalClosed := v.gate.SaveDue()
	if terminalClosed {
		c.lookAtVisitorsChanges(ctx)
	}
	if terminalClosed || time.Since(v.savedAt) > saveVisitEvery {
		c.saveVisit()
	}
	return nil
}

// closedToVisitors says why the conversation can have no visitor now, or is "".
func (c *conversation) closedToVisitors() visit.Reason {
	switch {
	case c.node.isDraining():
		return visit.ErrShutdown
	case c.config.latest.Unavailable() != "":
		return visit.ErrAgentOff
	case c.phase.HasTurn():
		return ""
	case c.phase == phase.Moving:
		return visit.ErrMoved
	case c.workspace.MustLeave():
		return visit.ErrFull
	case time.Since(c.visitors.since) > visit.MaxAwake && time.Now().After(c.warmUntil) && c.visitors.gate.Visited():
		return visit.ErrTooLong
	}
	return ""
}

// saveVisit begins a save if a visitor may have changed the files. It also comes before each turn, since !undo and a
// private turn go back to the last save.
func (c *conversation) saveVisit() {
	c.visitors.savedAt = time.Now()
	if c.visitors.gate.TakeUse() {
		c.workspace.Save()
	}
}

// wakeForVisitors opens the gate for those who wait, or refuses them, or leaves them waiting for a slot.
func (c *conversation) wakeForVisitors(ctx context.Context) error {
	v := &c.visitors
	first, waiting := v.gate.Waiting()
	if !waiting {
		if v.queued {
			c.workspace.Release()
		}
		v.queued = false
		return nil
	}
	if c.session.Running() {
		v.gate.Open(c.workspace.Worker())
		return nil
	}
	room := c.workspace.ReserveForVisit(first.ID.On(chat.API))
	v.queued = room == workspace.Soon
	var err error
	switch room {
	case workspace.Soon:
		return nil
	case workspace.NodeFull:
		err = visit.ErrFull
	case workspace.DiskFull:
		err = visit.ErrDiskFull
	case workspace.Granted:
		err = c.wake(ctx)
	}
	if err != nil {
		c.stopAgent(ctx)
		v.gate.Refuse(c.explainWakeFailure(err))
		return ctx.Err()
	}
	v.since = time.Now()
	v.savedAt = v.since
	c.workspace.SetVisited(true)
	c.workspace.EndTurn()
	v.gate.Open(c.workspace.Worker())
	return nil
}

// wake starts the sandbox. That may take long, so it gives way to a command and to the server's stopping. A message
// waits, since its turn needs the same work done.
func (c *conversation) wake(ctx context.Context) error {
	request, err := c.visitRequest(ctx)
	if err != nil {
		return err
	}
	// After a crash, only a conversation that is marked so is taken up and saved.
	err = c.claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.SetState(ctx, tx.ID, store.Warm)
	})
	if err != nil {
		return err
	}
	waking, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	done := make(chan error, 1)
	go func() {
		done <- panics.Catch(func() error { return c.services.Turns.Wake(waking, request, c.claim, c.session, c.log) })
	}()
	defer c.readAgain()
	draining := c.node.draining
	for {
		select {
		case err := <-done:
			if err != nil && waking.Err() != nil {
				return context.Cause(waking)
			}
			return err
		case <-draining:
			draining = nil
			cancel(visit.ErrShutdown)
		case <-c.visitors.notified:
			if c.commandWaits(ctx) {
				cancel(visit.ErrStopped)
			}
		}
	}
}

func (c *conversation) commandWaits(ctx context.Context) bool {
	open, _ := c.services.Store.OpenInputs(ctx, c.row.ID) // the loop reads the inbox again after the waking
	return slices.ContainsFunc(open, func(in store.Input) bool {
		return in.Kind != store.InputMessage && in.Kind != store.InputResult
	})
}

// visitRequest describes the thread as its last turn had it.
func (c *conversation) visitRequest(ctx context.Context) (turnspec.Request, error) {
	row, err := c.services.Store.GetConversation(ctx, c.row.ID)
	if err != nil {
		return turnspec.Request{}, err
	}
	last, err := lastAnswered(ctx, c.services.Store, c.row.ID)
	if err != nil {
		return turnspec.Request{}, err
	}
	if row.OneShot {
		first, err := c.services.Store.FirstMessage(ctx, c.row.ID)
		if err != nil {
			return turnspec.Request{}, err
		}
		last.V.Work = first.V.Work
	}
	c.config.running = c.config.latest
	return turnspec.Request{
		Conversation: row, Surface: c.config.surface, Agent: c.config.running, Inputs: []store.Input{{Message: last}},
	}, nil
}

// lastAnswered is the message of a conversation's last turn. It is empty for a fork that has had no turn of its own.
func lastAnswered(ctx context.Context, s *store.Store, id chat.ConversationID) (store.Inbound, error) {
	last, err := s.LastTurns(ctx, id, 1)
	if err != nil {
		return store.Inbound{}, err
	}
	if len(last) == 0 {
		return store.Inbound{}, visit.ErrNoFiles
	}
	message, err := s.TurnMessage(ctx, last[0].ID)
	if store.NotFound(err) {
		return store.Inbound{}, nil
	}
	return message, err
}

func (c *conversation) explainWakeFailure(err error) visit.Reason {
	if reason, ok := errors.AsType[visit.Reason](err); ok {
		return reason
	}
	c.log.Error("cannot wake a conversation for a visitor", "err", err)
	switch {
	case errors.Is(err, workspace.ErrDamaged):
		return visit.ErrDamaged
	case errors.Is(err, workspace.ErrNoRoom):
		return visit.ErrDiskFull
	default:
		return visit.ErrBroken
	}
}

// warmTimer is ready when a warm conversation may have no more cause to stay awake.
func (c *conversation) warmTimer() <-chan time.Time {
	if c.visitors.keepAwake() {
		return time.After(lookForVisitorsEvery)
	}
	return time.After(time.Until(c.warmUntil))
}

// Visit lets someone into a conversation's sandbox. It fails with a visit.Reason, or with a *visit.Elsewhere if
// another node is to serve the visit. ctx bounds only the wait.
func (r *Runner) Visit(ctx context.Context, request visit.Request) (*visit.Visit, error) {
	if err := r.node.betterHost(ctx, request); err != nil {
		return nil, err
	}
	if async.IsClosed(r.node.draining) {
		return nil, visit.ErrShutdown
	}
	gate, release := r.gates.Use(request.Conversation)
	defer release()
	v, err := gate.Enter(ctx, request)
	if errors.Is(err, visit.ErrMoved) {
		// Another node has claimed the conversation first.
		if elsewhere := r.node.betterHost(ctx, request); elsewhere != nil {
			return nil, elsewhere
		}
	}
	if err != nil || !request.Terminal {
		return v, err
	}
	if err := r.announceTerminal(ctx, gate.Claim(), v); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// Locate fails with a *visit.Elsewhere if Visit would.
func (r *Runner) Locate(ctx context.Context, request visit.Request) error {
	return r.node.betterHost(ctx, request)
}

// betterHost returns a *visit.Elsewhere if another node has the conversation, or has room to wake it and this has none.
func (n *node) betterHost(ctx context.Context, request visit.Request) error {
	if !n.store.Shared() {
		return nil
	}
	row, err := n.store.GetConversation(ctx, request.Conversation)
	if store.NotFound(err) {
		return visit.ErrErased
	}
	if err != nil || row.Node == n.member.ID {
		return err
	}
	// The member's own list of its peers may lack one that has just joined.
	nodes, err := n.store.ListNodes(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(nodes, func(other store.Node) bool { return other.ID == row.Node })
	if i < 0 && request.Wake && n.room() <= 0 {
		i = slices.IndexFunc(nodes, func(other store.Node) bool { return other.ID != n.member.ID && other.Room > 0 })
	}
	if i < 0 {
		return nil
	}
	return &visit.Elsewhere{Node: nodes[i].ID, Address: nodes[i].Address}
}
