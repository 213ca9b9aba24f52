package conversation

import (
	"context"

	"parley/internal/store"
)

const (
	sayRestarted = "The sandbox has stopped. The next message starts it with the current configuration. " +
		"Its files and the agent's memory stay."
	sayNoSandbox    = "No sandbox is running here. The next turn starts one with the current configuration."
	sayRestartLater = "The sandbox will restart with the current configuration after this turn. " +
		"Send !stop to end the turn now."
)

// restart ends the worker, so that the next turn starts one with the latest configuration.
func (c *conversation) restart(ctx context.Context, in store.Input) error {
	wasRunning := c.session.Running()
	c.session.Restart(ctx)
	if !wasRunning {
		// Messages may be waiting for room, and must keep their place.
		return c.replies.completeWith(ctx, in, sayNoSandbox)
	}
	c.workspace.Release()
	return c.replies.completeWith(ctx, in, sayRestarted)
}

// restartAfterTurn needs no row to outlast the loop, since the worker does not either.
func (c *conversation) restartAfterTurn(ctx context.Context, in store.Input) error {
	c.restartDue = true
	return c.replies.completeWith(ctx, in, sayRestartLater)
}

// restartIfDue follows each turn.
func (c *conversation) restartIfDue(ctx context.Context) {
	if c.restartDue {
		c.session.Restart(ctx)
	}
	c.restartDue = false
}
