package conversation

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/phase"
	"parley/internal/pipeline/schedule"
	"parley/internal/store"
)

const sayCancelled = "The agent will not look again."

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

// meetReminder has !stop and !new cancel the conversation's reminder, and tells the thread if that was still to come.
func (c *conversation) meetReminder(ctx context.Context, in store.Input, state *phase.State) error {
	if in.Kind != store.InputStop && in.Kind != store.InputForget {
		return nil
	}
	reminder, err := c.services.Store.GetReminder(ctx, c.row.ID)
	if store.NotFound(err) {
		return nil
	}
	if err != nil || reminder.ID == "" {
		return err
	}
	state.Cancelled = !reminder.DueAt.IsZero()
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := tx.CancelReminder(ctx, tx.ID); err != nil || !state.Cancelled {
			return err
		}
		words := event.Reply{Text: sayCancelled}
		if in.Kind == store.InputStop && c.turn == nil && len(state.Pass.Ahead) == 0 {
			// That is all that the command does.
			words.To, words.Done = in.MessageID, true
		}
		_, err := c.say(ctx, tx, in.Message.V, words)
		return err
	})
}
