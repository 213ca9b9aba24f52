package store

import (
	"context"
)

// DropWork gives up all that was under way when a backup was taken, since the server went on to do it.
// It counts the messages that were not answered yet.
func (tx *Tx) DropWork(ctx context.Context) (unanswered int64, err error) {
	for _, drop := range []func(context.Context) (int64, error){tx.dropUndecided, tx.dropInputs, tx.dropTurns} {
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
	if err := tx.dropRounds(ctx); err != nil {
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
