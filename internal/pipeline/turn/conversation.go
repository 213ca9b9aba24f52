package turn

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"parley/internal/agent"
	"parley/internal/lib/async"
	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/workspace"
	"parley/internal/workspace/worker"
)

// conversation is one owner's hold on a conversation. Its loop runs each turn as a child,
// so that it still hears a stop while the agent works.
type conversation struct {
	*Runner
	claim *store.Claim
	log   *slog.Logger

	// latest is the agent as it is configured now, or the zero one. agent is the one that the worker began with.
	latest, agent agent.Agent
	// latestUntil is closed when latest is out of date.
	latestUntil <-chan struct{}
	// surface is nil for the API.
	surface surface.Surface

	running *turn
	// interrupter is the input that interrupted the running turn, or the one before.
	interrupter string
	// held is set while messages wait for room on this node, and sign is what they were last told of that.
	held bool
	sign string
	// moving is set once they are to be left to another node.
	moving bool
	// behind is set while they wait for another agent instead.
	behind bool
	// coldAt is when it goes to sleep.
	coldAt time.Time

	// While a turn runs, it alone changes the row's memory, the tree and the worker.
	row       store.Conversation
	workspace workspace.Workspace
	worker    *worker.Worker
	loans     *repos.Access
	// overrun is why the disk guard stopped the last worker, until the thread has been told.
	overrun *workspace.Overrun
	// remembers is set when the worker holds the earlier turns.
	remembers bool
	// launchedFor is what the worker cannot change while it runs.
	launchedFor launch
	// missingServers counts the MCP servers whose tools the worker lacks.
	missingServers int
	// contextSize is the last that the worker reported.
	contextSize int64
}

// A conversation that is held looks again whether the disk has room, and ahead whether another agent has answered.
const lookAgain, lookAhead = 5 * time.Second, 100 * time.Millisecond

// run returns once the conversation is asleep.
func (c *conversation) run(ctx context.Context, rung <-chan struct{}) error {
	defer c.release()
	if err := c.closeOrphan(ctx); err != nil {
		return err
	}
	for draining, cut := c.draining, c.cut; ; {
		agents, reconfigured := c.Agents.Watch()
		if c.latest, c.latestUntil = agents[c.row.Agent], reconfigured; c.running == nil {
			c.surface = c.Apps.Get()[c.row.App].Surface
		}
		var diskStopped <-chan struct{}
		if err := c.tellOverrun(ctx); err != nil {
			return err
		}
		if err := c.readInbox(ctx); errors.Is(err, errErase) {
			return c.erase(ctx)
		} else if err != nil {
			return err
		}
		next, err := c.awaited(ctx)
		if err != nil {
			return err
		}
		if c.running == nil {
			diskStopped = c.diskStopped()
		}
		select {
		case <-rung:
		case <-diskStopped:
		case <-reconfigured:
		case <-c.workspace.SlotChanged():
		case <-next.time:
		case <-draining:
			draining = nil
		case <-cut:
			if cut = nil; c.running != nil {
				c.running.end(endShutdown)
			}
		case err := <-next.ended:
			if c.running = nil; err != nil {
				return err
			}
			c.rest()
		case <-next.saved:
			return c.workspace.Sleep(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
		c.moving = c.moving || c.betterElsewhere()
	}
}

// awaited is what the loop waits for besides news. One field is set.
type awaited struct {
	ended <-chan error
	time  <-chan time.Time
	saved <-chan struct{}
}

func (c *conversation) awaited(ctx context.Context) (next awaited, err error) {
	switch {
	case c.running != nil:
		next.ended = c.running.done
	case c.behind:
		next.time = time.After(lookAhead)
	case c.held && !c.moving && !async.IsClosed(c.draining):
		next.time = time.After(lookAgain)
	case c.staysWarm():
		next.time = time.After(time.Until(c.coldAt))
	default:
		c.leave()
		next.saved, err = c.workspace.BeginSleep(ctx)
	}
	return next, err
}

func (c *conversation) staysWarm() bool {
	return time.Now().Before(c.coldAt) && !c.moving && !c.workspace.MustLeave() && !async.IsClosed(c.draining) && c.latest.Unavailable() == "" && !c.once()
}

func (c *conversation) once() bool { return followup.OneShot(c.row, c.latest) }

// rest follows each turn.
func (c *conversation) rest() {
	c.coldAt = time.Now().Add(c.agent.WarmFor)
	c.workspace.EndTurn()
}

// leave ends every process, and makes room for another conversation.
func (c *conversation) leave() {
	c.dismiss()
	c.workspace.Release()
	c.coldAt = time.Time{}
}

// release ends whatever the loop leaves behind.
func (c *conversation) release() {
	c.halt(endBroken)
	c.leave()
	c.workspace.Close()
}

// halt ends the running turn, if there is one, and waits for that.
func (c *conversation) halt(how ending) {
	if c.running == nil {
		return
	}
	c.running.end(how)
	if err := <-c.running.done; err != nil {
		c.log.Error("cannot record the end of a turn", "err", err)
	}
	c.running = nil
}

// dismiss ends the worker, if there is one.
func (c *conversation) dismiss() {
	if c.worker == nil {
		return
	}
	c.overrun = cmp.Or(c.workspace.StopWorker(context.Background()), c.overrun)
	c.worker = nil
	c.loans.Revoke(c.log)
}
