package store

import (
	"context"

	"parley/internal/domain/event"
)

// DropWork gives up all that was under way when a backup was taken, since the server went on to do it.
// It counts the messages that were not answered yet.
func (tx *Tx) DropWork(ctx context.Context) (unanswered int64, err error) {
	for _, drop := range []func(context.Context) (int64, error){tx.dropUndecided, tx.declineInputs, tx.dropTurns} {
		dropped, err := drop(ctx)
		if err != nil {
			return 0, err
		}
		unanswered += dropped
	}
	if err := tx.skipCatchUp(ctx, Now()); err != nil {
		return 0, err
	}
	if err := tx.skipTicks(ctx, Now()); err != nil {
		return 0, err
	}
	if err := tx.dropScheduleRuns(ctx); err != nil {
		return 0, err
	}
	if err := tx.dropDueReminders(ctx, Now()); err != nil {
		return 0, err
	}
	if err := tx.skipPullNews(ctx, Now()); err != nil {
		return 0, err
	}
	if err := tx.dropFirings(ctx); err != nil {
		return 0, err
	}
	if err := tx.stopRounds(ctx); err != nil {
		return 0, err
	}
	if err := tx.dropChildren(ctx); err != nil {
		return 0, err
	}
	if err := tx.dropDeliveries(ctx); err != nil {
		return 0, err
	}
	return unanswered, tx.dropWorkingCopies(ctx)
}

// These go only to the log, for whoever waits for an outcome. The thread may have had its answer from the old server.
const (
	sayDropped   = "The server was restored from a backup, and dropped a message that had no answer yet."
	sayNoSummary = "The server was restored from a backup, so the children have no summary."
)

func (tx *Tx) declineInputs(ctx context.Context) (count int64, _ error) {
	dropped, err := tx.dropInputs(ctx)
	if err != nil {
		return 0, err
	}
	for _, in := range dropped {
		conversation := Owned{Tx: tx, ID: in.ConversationID}
		if err := conversation.appendOutcome(ctx, in); err != nil {
			return 0, err
		}
	}
	return int64(len(dropped)), nil
}

func (o Owned) appendOutcome(ctx context.Context, dropped Input) error {
	switch request := dropped.Request().(type) {
	case EditRequest, ShareRequest:
		return nil
	case ResultRequest:
		// The command has been carried out.
		return o.AppendResult(ctx, dropped, request.Text)
	default:
		_, err := o.Append(ctx, "", event.Reply{To: dropped.MessageID, Text: sayDropped})
		return err
	}
}

func (tx *Tx) stopRounds(ctx context.Context) error {
	dropped, err := tx.dropRounds(ctx)
	if err != nil {
		return err
	}
	for _, round := range dropped {
		parent := Owned{Tx: tx, ID: round.ConversationID}
		if _, err := parent.Append(ctx, "", event.Reply{To: ResultsID(round.TurnID), Text: sayNoSummary}); err != nil {
			return err
		}
	}
	return nil
}
