package inbox

import (
	"context"

	"parley/internal/store"
)

// Moved implements surface.MoveSink.
func (l *listener) Moved(ctx context.Context, from, to string) error {
	return l.inbox.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.MoveChannel(ctx, l.app.On, from, to); err != nil {
			return err
		}
		// A message that waits to be routed is now in another lane.
		lanes, err := tx.UndecidedLanes(ctx)
		for _, lane := range lanes {
			l.inbox.Lanes.NotifyAfter(tx, lane)
		}
		return err
	})
}

// ChannelNow implements surface.MoveSink.
func (l *listener) ChannelNow(ctx context.Context, channel string) (string, error) {
	return l.inbox.Store.ChannelNow(ctx, l.app.On, channel)
}
