package room

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// Rewrite changes what a post holds, and returns the post as it then is. A post that is deleted stays so.
func (h *Hub) Rewrite(
	ctx context.Context, tx *store.Tx, room string, id chat.MessageID, change func(*store.Said),
) (store.RoomPost, error) {
	revision, err := tx.ReviseRoom(ctx, room, 0)
	if err != nil {
		return store.RoomPost{}, err
	}
	p, err := tx.GetRoomPost(ctx, room, id)
	if err != nil || p.Content.V.Deleted {
		return p, err
	}
	change(&p.Content.V)
	if err := tx.SetRoomPost(ctx, id, p.Content, revision); err != nil {
		return p, err
	}
	if p.Content.V.Deleted && p.Thread != MainLine && p.Audience == "" {
		if err := tx.UncountReply(ctx, chat.MessageID(p.Thread), revision); err != nil {
			return p, err
		}
	}
	return p, h.changed(ctx, tx, p)
}

// Remove deletes a post, and the copies that forks have made of it, and returns them all. Each leaves an empty row,
// from which its replies hang.
func (h *Hub) Remove(ctx context.Context, tx *store.Tx, room string, id chat.MessageID) ([]store.RoomPost, error) {
	p, err := h.Rewrite(ctx, tx, room, id, func(said *store.Said) { *said = store.Said{Deleted: true} })
	if err != nil {
		return nil, err
	}
	h.Store.NotifyWatchers(tx, Listing)
	r, err := tx.GetRoom(ctx, room)
	if err != nil {
		return nil, err
	}
	family, err := tx.Family(ctx, r.Root)
	if err != nil {
		return nil, err
	}
	removed := []store.RoomPost{p}
	for _, fork := range family {
		if fork.Parent != room {
			continue
		}
		copies, err := h.Remove(ctx, tx, fork.ID, id+chat.MessageID(store.ForkSuffix(fork.ID)))
		if err != nil && !store.NotFound(err) {
			return nil, err
		}
		removed = append(removed, copies...)
	}
	return removed, nil
}

// Delete implements surface.Deleter.
func (a App) Delete(ctx context.Context, in chat.Address, id chat.MessageID) error {
	return gone(a.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := a.Remove(ctx, tx, in.Thread.Channel, id)
		return err
	}))
}
