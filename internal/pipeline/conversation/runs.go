package conversation

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/phase"
	"parley/internal/store"
)

// meetRuns has a thread's !stop end the runs of schedules and triggers that post there. Each tells the thread of its
// own end.
func (c *conversation) meetRuns(ctx context.Context, in store.Input, state *phase.State) error {
	stop := in.Message.V
	if in.Kind != store.InputStop || stop.Thread.Surface == chat.API {
		return nil
	}
	busy, err := c.services.Store.BusyRunsBeside(ctx, store.BusyRunsBesideParams{
		Surface: c.row.Surface, Workspace: c.row.Workspace, Channel: c.row.Channel, Agent: c.row.Agent,
		Prefix: c.row.Thread + "/",
	})
	if err != nil {
		return err
	}
	var runs []chat.ConversationID
	for _, run := range busy {
		forEarlierWork := stop.Late && stop.SentAt.Before(run.CreatedAt.Time)
		if !forEarlierWork {
			runs = append(runs, run.ID)
		}
	}
	if len(runs) == 0 {
		return nil
	}
	state.Cancelled = true
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return followup.PassOn(ctx, tx.Tx, c.services.Children.Inbox, runs, store.StopRequest{}, stop.Sender)
	})
}
