package store

import (
	"context"

	"parley/internal/domain/chat"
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

func (tx *Tx) declineInputs(ctx context.Context) (count int64, _ error) {
	dropped, err := tx.dropInputs(ctx)
	if err != nil {
		return 0, err
	}
	for _, in := range dropped {
		if in.Kind == InputEdit || in.Kind == InputShare {
			continue // nobody waits for an answer to these
		}
		if err := tx.logNoAnswer(ctx, in.ConversationID, in.MessageID); err != nil {
			return 0, err
		}
	}
	return int64(len(dropped)), nil
}

func (tx *Tx) stopRounds(ctx context.Context) error {
	dropped, err := tx.dropRounds(ctx)
	if err != nil {
		return err
	}
	for _, round := range dropped {
		if err := tx.logNoAnswer(ctx, round.ConversationID, ResultsID(round.TurnID)); err != nil {
			return err
		}
	}
	return nil
}

// logNoAnswer is for whoever waits for a message's outcome. It posts nothing, since the thread may have had its answer.
func (tx *Tx) logNoAnswer(ctx context.Context, in chat.ConversationID, to chat.MessageID) error {
	reply := event.Reply{To: to, Text: "The server was restored from a backup, which has no answer to this."}
	_, err := Owned{Tx: tx, ID: in}.Append(ctx, "", reply)
	return err
}
