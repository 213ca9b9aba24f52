package store

import (
	"cmp"
	"context"
)

// DropWork gives up all that was under way when a backup was taken, since the server went on to do it.
// It counts the messages that were not answered yet.
func (tx *Tx) DropWork(ctx context.Context) (unanswered int64, err error) {
	for _, drop := range []func(context.Context) (int64, error){tx.dropUndecided, tx.dropInputs, tx.dropTurns} {
		n, dropErr := drop(ctx)
		unanswered, err = unanswered+n, cmp.Or(err, dropErr)
	}
	return unanswered, cmp.Or(err, tx.skipCatchUp(ctx, Now()), tx.skipTicks(ctx, Now()), tx.dropFirings(ctx), tx.dropDeliveries(ctx), tx.dropWorkingCopies(ctx))
}
