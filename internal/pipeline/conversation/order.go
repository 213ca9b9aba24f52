package conversation

import (
	"context"
	"slices"

	"parley/internal/pipeline/phase"
	"parley/internal/store"
)

// isBehind reports whether another agent is to answer before this one starts on its queue. Every message in the queue
// counts, since the agent ahead may have gone on to a later one.
func (c *conversation) isBehind(ctx context.Context, queue []store.Input) (bool, error) {
	for i, in := range queue {
		if in.Rank < 2 {
			continue
		}
		behind, err := c.services.Store.AnyAhead(ctx, in.MessageID, in.Rank)
		if err != nil {
			return false, err
		}
		if !behind {
			continue
		}
		if i == 0 {
			return true, nil
		}
		// Where the messages disagree about the order, each agent goes by its oldest, so that one can always start.
		ranks, err := c.services.Store.OpenRanks(ctx, c.row.Channel, c.row.Thread)
		return phase.OrdersAgree(ranks), err
	}
	if !slices.ContainsFunc(queue, func(in store.Input) bool { return in.Rank >= 2 }) {
		return false, nil
	}
	// The message that has just interrupted the agent ahead reaches this one a moment later.
	next, err := c.services.Store.NextUndecided(ctx, store.Lane(c.row.App, queue[0].Message.V.Thread))
	if store.NotFound(err) {
		return false, nil
	}
	return len(next.Message.V.Mentions) >= 2, err
}
