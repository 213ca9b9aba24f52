package compose

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// sideThreads gives a huddle's agent what was said in its channel, and a channel's agent what was said in its huddles.
// It covers the same time as threadContext, which runs before it.
func sideThreads(ctx context.Context, t Turn, d *Draft) error {
	reader, ok := t.Spec.Surface.(surface.SideReader)
	if !ok || d.readUpTo.IsZero() {
		return nil
	}
	since := t.Memory.FreshAt
	if t.Remembers {
		since = t.Memory.ReadAt
	}
	sides, err := reader.Beside(ctx, t.Spec.Message().Address, since.Time)
	if err != nil {
		return err
	}
	for _, side := range sides {
		posts := slices.DeleteFunc(side.Posts, func(m chat.Inbound) bool { return m.SentAt.After(d.readUpTo.Time) })
		screened, err := t.chat().Screen(ctx, ctx, side.Channel, posts, false)
		if err != nil {
			return err
		}
		d.text.Beside(side.About, screened)
	}
	return nil
}
