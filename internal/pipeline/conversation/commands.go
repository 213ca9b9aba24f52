package conversation

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/phase"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/store"
)

const (
	sayForgotten = "Starting afresh: the earlier messages here are forgotten. The working tree stays."
	sayEmptied   = "Starting afresh, with an empty working tree. " +
		"What is left of the damaged snapshots stays in their store."
)

func (c *conversation) stopTurn(ctx context.Context, stop store.Input) error {
	if err := c.replies.settle(ctx, stop, store.InputTaken, ""); err != nil {
		return err
	}
	c.turn.End(ending.Stopped)
	return nil
}

// withdraw turns away the messages that wait for room, or for the server's return.
func (c *conversation) withdraw(ctx context.Context, stop store.Input, waiting []store.Input, say string) error {
	for _, in := range waiting {
		if err := c.replies.settle(ctx, in, store.InputDeclined, say); err != nil {
			return err
		}
	}
	c.leave(ctx)
	c.announced = phase.None
	// A !new that waited behind them can go ahead now.
	c.readAgain()
	return c.replies.logResult(ctx, stop, say)
}

// forget drops the agent's memory. It is also the way out of snapshots that are all damaged.
func (c *conversation) forget(ctx context.Context, in store.Input) error {
	c.stopAgent(ctx)
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		gaveUp, err := tx.GiveUpDamaged(ctx)
		if err != nil {
			return err
		}
		result := sayForgotten
		if gaveUp {
			result = sayEmptied
		}
		revoked, err := c.revokeAllowed(ctx, tx, in.Message.V)
		if err != nil {
			return err
		}
		if revoked > 0 {
			result += " What was allowed for this thread is revoked."
		}
		seq, err := c.replies.complete(ctx, tx, in, result)
		if err != nil {
			return err
		}
		// A turn that was ahead of the command may have set one.
		if err := tx.CancelReminder(ctx, c.row.ID); err != nil {
			return err
		}
		return tx.Forget(ctx, c.row.ID, seq, in.SentAt)
	})
}

// revokeAllowed ends the remembered approvals, which were given for the work that is now forgotten.
func (c *conversation) revokeAllowed(ctx context.Context, tx store.Owned, request chat.Inbound) (int, error) {
	asks := c.services.Asks
	by, err := asks.Actor(ctx, tx.Queries, request.Sender, request.Thread.Surface, "")
	if err != nil {
		return 0, err
	}
	return asks.RevokeAll(ctx, tx.Tx, c.row.ID, by.Audited())
}

// share posts a private turn's answer in the thread, at its speaker's word.
func (c *conversation) share(ctx context.Context, in store.Input) error {
	outlets := c.services.Outlets
	answer, err := outlets.ReadAnswer(ctx, in.Request().(store.ShareRequest).Turn)
	if err != nil {
		return err
	}
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := outlets.Share(ctx, tx, c.row.App, answer); err != nil {
			return err
		}
		return tx.SetInput(ctx, in.ID, store.InputTaken, "")
	})
}
