package store

import (
	"context"
	"fmt"

	"parley/internal/domain/chat"
)

// ChannelNow is the id that a channel has now, which is nearly always the one given.
func (q *Queries) ChannelNow(ctx context.Context, on chat.Surface, channel string) (string, error) {
	now, err := q.movedTo(ctx, on, channel)
	if NotFound(err) {
		return channel, nil
	}
	return now, err
}

// MoveChannel files all that is kept of a channel under its new id. What the new id has already stays, so a repeat
// changes nothing.
func (tx *Tx) MoveChannel(ctx context.Context, on chat.Surface, from, to string) error {
	steps := []func() error{
		func() error { return tx.addMove(ctx, on, from, to) },
		func() error { return tx.moveEarlierMoves(ctx, to, on, from) },
		func() error { return tx.moveConversations(ctx, to, on, from) },
		func() error { return tx.moveSettings(ctx, to, on, from) },
		func() error { return tx.moveRepos(ctx, to, on, from) },
		func() error { return tx.moveNotes(ctx, to, on, from) },
		func() error { return tx.moveMessages(ctx, to, from, on) },
		func() error { return tx.moveInputs(ctx, from, to, on) },
		func() error { return tx.moveDeliveries(ctx, from, to, on) },
		func() error { return tx.moveSchedules(ctx, to, on, from) },
		func() error { return tx.copyClaims(ctx, from, to) },
		func() error { return tx.copyPicks(ctx, to, from) },
		func() error { return tx.copyWithheld(ctx, to, from) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return fmt.Errorf("move channel %s: %w", from, err)
		}
	}
	return nil
}
