package compose

import (
	"context"
	"slices"

	"parley/internal/store"
)

// scheduledResults gives what schedules have posted in the thread since the agent's last turn there. Where a run
// cannot begin a thread, a reply to it comes to the thread's own conversation, which has not seen the run.
func scheduledResults(ctx context.Context, t Turn, d *Draft) error {
	c := t.Spec.Conversation
	if t.Spec.Surface == nil || c.OneShot || t.Spec.Inputs[0].Message.V.Root {
		return nil
	}
	since := t.Memory.FreshAt
	last, err := t.Store.EffectiveTurns(ctx, c.ID, 1)
	if err != nil {
		return err
	}
	if t.Remembers && len(last) > 0 && last[0].StartedAt.After(since.Time) {
		since = last[0].StartedAt
	}
	runs, err := t.Store.RunsBeside(ctx, store.RunsBesideParams{
		Surface: c.Surface, Workspace: c.Workspace, Channel: c.Channel, Agent: c.Agent, Prefix: c.Thread + "/", Since: since,
	})
	if err != nil {
		return err
	}
	for _, run := range slices.Backward(runs) {
		first, err := t.Store.FirstMessage(ctx, run.ConversationID)
		if err != nil {
			return err
		}
		if !first.V.Scheduled {
			continue
		}
		summary, err := t.Store.Summary(ctx, run.ConversationID, run.ID, run.FirstSeq)
		if err != nil {
			return err
		}
		d.text.ScheduledResult(&summary)
	}
	return nil
}
