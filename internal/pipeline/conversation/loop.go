package conversation

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"parley/internal/agent"
	"parley/internal/lib/async"
	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/phase"
	"parley/internal/pipeline/turn"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/turn/session"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/workspace"
)

// conversation is one conversation while this node has it. Only its loop's goroutine uses it. The loop runs each turn
// as a child, so that it still hears a stop while the agent works.
type conversation struct {
	services *Services
	node     *node
	claim    *store.Claim
	// row is as it was when the conversation was claimed. Only OneShot, which becomeOrdinary keeps current,
	// and the fields that never change are read.
	row store.Conversation
	log *slog.Logger
	// readAgain has the loop read the inbox once more.
	readAgain func()

	// While a turn runs, these two are the turn's alone.
	workspace workspace.Workspace
	session   *session.Session

	config     configuration
	visitors   visitors
	errand     errand
	dependants dependants
	replies    replies

	// phase is never Ending. The turn's own goroutine can begin that at any moment, so decide asks the turn.
	phase phase.Phase
	// turn is nil unless the phase is Running. interrupter is the input that interrupted it, or the turn before.
	turn        *turn.Turn
	interrupter string
	// restartDue is true if the worker is to end with the running turn.
	restartDue bool
	// announced is the obstacle that the thread was last told its messages are waiting for.
	announced phase.Obstacle
	// warmUntil is when the Warm phase ends.
	warmUntil time.Time
}

// configuration is what the owner has set for a conversation.
type configuration struct {
	// latest is the agent as it is configured now, or the zero one. changed is closed when that is out of date.
	latest  agent.Agent
	changed <-chan struct{}
	// running is the agent as it was when its worker began, which a warm conversation keeps.
	running agent.Agent
	// surface is nil for the API. It stays the same throughout a turn.
	surface surface.Surface
}

const (
	// Nothing announces that the disk has room, or that another agent has answered, so those phases look again.
	lookForRoomEvery  = 5 * time.Second
	lookForAgentEvery = 100 * time.Millisecond
)

// run returns once the conversation is asleep or erased.
func (c *conversation) run(ctx context.Context, notified <-chan struct{}) error {
	defer c.close(ctx)
	if err := c.endOrphan(ctx); err != nil {
		return err
	}
	draining, drainOver := c.node.draining, c.node.drainOver
	for {
		next, err := c.step(ctx)
		if errors.Is(err, errErased) {
			return nil
		}
		if err != nil {
			return err
		}
		if async.IsClosed(c.errand.lastSaveOver) {
			next.saved = nil
		}
		select {
		case <-notified:
		case <-c.config.changed:
		case <-c.workspace.SlotChanged():
		case <-next.timer:
		case <-next.overran:
		case <-draining:
			draining = nil
		case <-drainOver:
			drainOver = nil
			if c.turn != nil {
				c.turn.End(ending.Shutdown)
			}
		case err := <-next.turnDone:
			c.turn = nil
			if err != nil {
				return err
			}
			c.restartIfDue(ctx)
			c.becomeWarm()
		case err := <-c.errand.done:
			c.errand.finish(err)
		case <-next.saved:
			if c.errand.done == nil {
				return c.workspace.Sleep(ctx)
			}
			// The errand writes under this claim, so sleep waits for it.
			close(c.errand.lastSaveOver)
		case <-ctx.Done():
			return ctx.Err()
		}
		if c.phase.MayMove() && c.announced != phase.None && !c.session.Running() && c.node.fullWhileAnotherHasRoom() {
			c.phase = phase.Moving
		}
	}
}

// step acts on all that has happened, and returns what the resulting phase waits for.
func (c *conversation) step(ctx context.Context) (awaited, error) {
	agents, changed := c.services.Agents.Watch()
	c.config.latest = agents[c.row.Agent]
	c.config.changed = changed
	if !c.phase.HasTurn() {
		c.config.surface = c.services.Apps.Get()[c.row.App].Surface
		if err := c.tellOfOverrun(ctx); err != nil {
			return awaited{}, err
		}
		startsChildren, err := c.errand.begin(ctx, c.row)
		if err != nil {
			return awaited{}, err
		}
		if startsChildren {
			// The parent goes to sleep, and so leaves its slot to the children.
			c.warmUntil = time.Time{}
		}
	}
	pass, err := c.readInbox(ctx)
	if err != nil {
		return awaited{}, err
	}
	if err := c.reportToParent(ctx); err != nil {
		return awaited{}, err
	}
	if err := c.tendVisitors(ctx, len(pass.Ahead) > 0); err != nil {
		return awaited{}, err
	}
	c.phase = phase.Settle(c.phase, phase.Rest{
		MessagesWaiting: len(pass.Ahead) > 0,
		WarmTimeLeft:    time.Now().Before(c.warmUntil),
		Visited:         c.visitors.keepAwake(),
		SlotWanted:      !c.phase.HasTurn() && c.workspace.MustLeave(),
		Draining:        c.node.isDraining(),
		Closed:          c.config.latest.Unavailable() != "" || followup.EndsWithAnswer(c.row, c.config.latest),
	})
	return c.enter(ctx)
}

// awaited is what a phase waits for, besides the news that every phase hears.
type awaited struct {
	turnDone <-chan error
	timer    <-chan time.Time
	overran  <-chan struct{}
	saved    <-chan struct{}
}

// enter does what the phase calls for. It runs after every step, so it must be safe to repeat.
func (c *conversation) enter(ctx context.Context) (awaited, error) {
	switch c.phase {
	case phase.Running, phase.Ending:
		return awaited{turnDone: c.turn.Done()}, nil
	case phase.WaitingForAgent:
		return awaited{timer: time.After(lookForAgentEvery), overran: c.workspace.Overran()}, nil
	case phase.WaitingForRoom:
		return awaited{timer: time.After(lookForRoomEvery)}, nil
	case phase.Warm:
		return awaited{timer: c.warmTimer(), overran: c.workspace.Overran()}, nil
	case phase.Asleep, phase.Moving:
		c.leave(ctx)
		saved, err := c.workspace.BeginSleep(ctx)
		return awaited{saved: saved}, err
	}
	panic("conversation: nothing is awaited in the phase " + c.phase.String())
}

// becomeWarm follows each turn.
func (c *conversation) becomeWarm() {
	c.phase = phase.Warm
	c.warmUntil = time.Now().Add(c.config.running.WarmFor)
	c.workspace.EndTurn()
	c.visitors.endTurn()
}

// stopAgent ends every process, and makes room for another conversation.
func (c *conversation) stopAgent(ctx context.Context) {
	c.session.Stop(ctx)
	c.workspace.Release()
}

// leave is stopAgent for a conversation that is not to stay warm.
func (c *conversation) leave(ctx context.Context) {
	c.stopAgent(ctx)
	c.warmUntil = time.Time{}
}

// endTurn ends the running turn, if there is one, and waits for that.
func (c *conversation) endTurn(how ending.Ending) {
	if c.turn == nil {
		return
	}
	c.turn.End(how)
	if err := <-c.turn.Done(); err != nil {
		c.log.Error("cannot record the end of a turn", "err", err)
	}
	c.turn = nil
}

// close ends whatever the loop leaves behind.
func (c *conversation) close(ctx context.Context) {
	c.errand.cutShort()
	c.endTurn(ending.Broken)
	c.leave(ctx)
	c.workspace.Close()
	c.visitors.gate.Unbar()
}
