package conversation

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/schedule"
	"parley/internal/store"
)

// becomeOrdinary is for a schedule's run that has had a reply.
func (c *conversation) becomeOrdinary(ctx context.Context) error {
	// A sandbox that is still there was given the tools and the cache of a one-shot conversation.
	c.session.Stop(ctx)
	err := c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error { return tx.EndOneShot(ctx, tx.ID) })
	c.row.OneShot = err != nil
	return err
}

// isCancelled reports whether m is a reminder's, and is no longer wanted.
func (c *conversation) isCancelled(ctx context.Context, m chat.Inbound) (bool, error) {
	if m.FollowUp.Reminder == "" {
		return false, nil
	}
	return schedule.Cancelled(ctx, c.services.Store.Queries, c.row.ID, m)
}
