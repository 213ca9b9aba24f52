package room

import (
	"context"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

// Beside implements surface.SideReader. A huddle has its channel beside it, and a channel's main line has its huddles.
func (a App) Beside(ctx context.Context, in chat.Address, after time.Time) ([]surface.Side, error) {
	r, err := a.Store.GetRoom(ctx, in.Thread.Channel)
	switch {
	case err != nil || in.Thread.ID != MainLine:
		return nil, gone(err)
	case r.Kind == store.Huddle:
		return a.channelOf(ctx, r, after)
	}
	huddles, err := a.Store.HuddlesSince(ctx, r.Root, r.ID, store.At(after))
	if err != nil {
		return nil, err
	}
	var sides []surface.Side
	for _, h := range slices.Backward(huddles) {
		about := "the huddle " + h.Name + " of this channel, which is going on"
		query := store.RoomPostsParams{After: store.At(after), PageSize: maxHistory}
		if h.Archived {
			// The whole of it, since an answer may have been unfinished when it was last read.
			about = "the huddle " + h.Name + " of this channel, which has ended"
			query.After = store.Time{}
		}
		side, err := a.side(ctx, h, about, query)
		if err != nil {
			return nil, err
		}
		sides = append(sides, side)
	}
	return sides, nil
}

// channelOf gives the posts that led up to a huddle.
func (a App) channelOf(ctx context.Context, huddle store.Room, after time.Time) ([]surface.Side, error) {
	from, err := a.Store.GetRoom(ctx, huddle.Parent)
	if err != nil {
		return nil, gone(err)
	}
	if from.Kind == store.Huddle {
		// It is a huddle's fork, which has that huddle's posts as its own.
		return a.channelOf(ctx, from, after)
	}
	query := store.RoomPostsParams{After: store.At(after), Before: huddle.CreatedAt, PageSize: recent}
	side, err := a.side(ctx, from, "the channel "+from.Name+", up to when this huddle began there", query)
	return []surface.Side{side}, err
}

func (a App) side(ctx context.Context, r store.Room, about string, query store.RoomPostsParams) (surface.Side, error) {
	query.RoomID, query.Thread = r.ID, MainLine
	rows, err := a.Page(ctx, a.Store.Queries, query)
	if err != nil {
		return surface.Side{}, err
	}
	posts, err := a.inbounds(ctx, r, MainLine, rows)
	return surface.Side{Channel: r.ID, About: about, Posts: posts}, err
}
