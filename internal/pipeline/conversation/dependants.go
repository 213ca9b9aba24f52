package conversation

import (
	"context"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/children"
	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/phase"
	"parley/internal/store"
)

// dependants ends what works for a conversation besides its turn: children, a reminder and the runs in its thread.
type dependants struct {
	row      store.Conversation
	claim    *store.Claim
	store    *store.Queries
	children *children.Service
	inbox    followup.Inbox
	replies  replies
}

// carryOut does one of phase.DecideFirst's actions, and reports whether that found anything to end.
func (d dependants) carryOut(ctx context.Context, action phase.Action, in store.Input) (found bool, _ error) {
	switch action.Do {
	case phase.StopChildren:
		return d.children.Stop(ctx, d.claim, d.row.ID, in.Message.V)
	case phase.CancelReminder:
		return d.cancelReminder(ctx, in.Message.V, event.Reply{Text: action.Say})
	case phase.CancelReminderAsResult:
		return d.cancelReminder(ctx, in.Message.V, event.Reply{To: in.MessageID, Text: action.Say, Done: true})
	case phase.StopRuns:
		return d.stopRuns(ctx, in.Message.V)
	default:
		return false, fmt.Errorf("nothing carries out %q first", action.Do)
	}
}

// cancelReminder ends the conversation's reminder. If that was still to come, it says words to whoever sent by.
func (d dependants) cancelReminder(ctx context.Context, by chat.Inbound, words event.Reply) (wasDue bool, _ error) {
	reminder, err := d.store.GetReminder(ctx, d.row.ID)
	if store.NotFound(err) {
		return false, nil
	}
	if err != nil || reminder.ID == "" {
		return false, err
	}
	wasDue = !reminder.DueAt.IsZero()
	return wasDue, d.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := tx.CancelReminder(ctx, tx.ID); err != nil || !wasDue {
			return err
		}
		_, err := d.replies.say(ctx, tx, by, words)
		return err
	})
}

// stopRuns passes a thread's stop on to the runs of schedules and triggers that post there, and reports whether there
// were any.
func (d dependants) stopRuns(ctx context.Context, stop chat.Inbound) (bool, error) {
	busy, err := d.store.BusyRunsBeside(ctx, store.BusyRunsBesideParams{
		Surface: d.row.Surface, Workspace: d.row.Workspace, Channel: d.row.Channel, Agent: d.row.Agent,
		Prefix: d.row.Thread + "/",
	})
	if err != nil {
		return false, err
	}
	var runs []chat.ConversationID
	for _, run := range busy {
		forEarlierWork := stop.Late && stop.SentAt.Before(run.CreatedAt.Time)
		if !forEarlierWork {
			runs = append(runs, run.ID)
		}
	}
	if len(runs) == 0 {
		return false, nil
	}
	return true, d.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return followup.PassOn(ctx, tx.Tx, d.inbox, runs, store.StopRequest{}, stop.Sender)
	})
}
