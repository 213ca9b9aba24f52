package ops

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// Seen marks one thread as read, up to where it stood when r and root were loaded. That must have been before the posts
// that were shown. root is nil for the main line. Seen returns how many posts were unread.
func (s *Rooms) Seen(ctx context.Context, by Caller, r Room, root *Post) (unread int64, _ error) {
	if root != nil {
		seen, err := s.Store.SeenInThread(ctx, root.ID, by.Account())
		if err != nil || seen >= root.Posted {
			return 0, err
		}
		return root.Posted - seen, s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return tx.SetThreadSeen(ctx, root.ID, by.Account(), root.Posted)
		})
	}
	seen, err := s.Store.SeenInRoom(ctx, r.ID, by.Account())
	if err != nil || seen >= r.Posted {
		return 0, err
	}
	return r.Posted - seen, s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.SetSeen(ctx, r.ID, by.Account(), r.Posted)
	})
}

// SeeAllThreads marks all of a room's sub-threads as read.
func (s *Rooms) SeeAllThreads(ctx context.Context, by Caller, id string) error {
	r, err := s.Get(ctx, by, id)
	if err != nil {
		return err
	}
	return s.changeRoom(ctx, r.Room, func(ctx context.Context, tx *store.Tx) error {
		return tx.SetAllThreadsSeen(ctx, r.ID, by.Account())
	})
}

// UnreadThread is a sub-thread's first post, with how many of its replies are unread.
type UnreadThread struct {
	Post
	Unread int64
}

// UnreadThreads lists the newest of a room's sub-threads that have replies which the caller has not seen.
func (s *Rooms) UnreadThreads(ctx context.Context, by Caller, r Room) (all []UnreadThread, _ error) {
	rows, err := s.Store.UnreadThreads(ctx, r.ID, by.Account())
	for _, row := range rows {
		all = append(all, UnreadThread{Post{row.RoomPost, s.Hub.Person(row.RoomPost.Person)}, row.Unread})
	}
	return all, err
}

// FirstOfLast gives the oldest of a thread's last n posts, or "" if it has fewer.
func (s *Rooms) FirstOfLast(ctx context.Context, r Room, thread string, n int64) (chat.MessageID, error) {
	id, err := s.Store.PostFromEnd(ctx, r.ID, thread, int32(n-1))
	if store.NotFound(err) {
		return "", nil
	}
	return id, err
}
