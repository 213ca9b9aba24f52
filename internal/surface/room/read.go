package room

import (
	"context"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface"
)

// Recent implements surface.ChannelReader.
func (a App) Recent(ctx context.Context, around chat.Address, before time.Time, limit int) ([]chat.Inbound, error) {
	r, err := a.Store.GetRoom(ctx, around.Thread.Channel)
	if err != nil {
		return nil, gone(err)
	}
	posts, err := a.Page(ctx, a.Store.Queries, store.RoomPostsParams{
		RoomID: r.ID, Thread: MainLine, Before: store.At(before), PageSize: int32(limit),
	})
	if err != nil {
		return nil, err
	}
	return a.inbounds(ctx, r, MainLine, posts)
}

// IsLink implements surface.LinkReader.
func (a App) IsLink(link string) bool {
	_, _, ok := a.ParseLink(link)
	return ok && strings.HasPrefix(link, a.URL+"/rooms/")
}

var errNoSuchLink = surface.Refusal("that link leads to no post that you can read")

// ReadLink implements surface.LinkReader. A top-level post comes with its replies.
func (a App) ReadLink(ctx context.Context, m chat.Inbound, link string) (surface.Linked, error) {
	r, named, err := a.readablePost(ctx, account.NameOf(m.Sender.ID), link)
	if err != nil {
		return surface.Linked{}, err
	}
	thread := chat.Thread{Surface: chat.Rooms, Channel: r.ID, ID: named.Thread}
	if named.Thread == MainLine {
		thread.ID = string(named.ID)
	}
	linked := surface.Linked{
		Address: chat.Address{Thread: thread}, Place: chat.Place{Name: "#" + r.Name, Private: r.Private}, Named: named.ID,
	}
	linked.Posts, err = a.History(ctx, linked.Address, time.Time{})
	if err != nil || slices.ContainsFunc(linked.Posts, func(p chat.Inbound) bool { return p.ID == named.ID }) {
		return linked, err
	}
	// The post is older than a history goes back.
	older, err := a.inbounds(ctx, r, thread.ID, []store.RoomPost{named})
	linked.Posts = append(linked.Posts, older...)
	slices.SortFunc(linked.Posts, func(p, q chat.Inbound) int { return p.SentAt.Compare(q.SentAt) })
	return linked, err
}

// readablePost finds the post that a link names, if an account can read it and it is no private notice.
func (a App) readablePost(ctx context.Context, reader, link string) (r store.Room, p store.RoomPost, err error) {
	roomID, postID, ok := a.ParseLink(link)
	if !ok || reader == "" {
		return r, p, errNoSuchLink
	}
	p, err = a.Store.GetRoomPost(ctx, roomID, postID)
	if store.NotFound(err) || p.Audience != "" {
		return r, p, errNoSuchLink
	}
	if err != nil {
		return r, p, err
	}
	r, err = a.Store.GetRoom(ctx, roomID)
	if err != nil || !r.Private {
		return r, p, gone(err)
	}
	readers, err := a.Store.ListReaders(ctx, r.Root)
	if err == nil && !slices.Contains(readers, reader) {
		return r, p, errNoSuchLink
	}
	return r, p, err
}

// inbounds gives those of a thread's posts that say something, and that the whole room can see.
func (a App) inbounds(
	ctx context.Context, r store.Room, thread string, posts []store.RoomPost,
) ([]chat.Inbound, error) {
	var all []chat.Inbound
	for _, p := range posts {
		m, err := a.Inbound(ctx, a.Store.Queries, r, p)
		if err != nil {
			return nil, gone(err)
		}
		m.Root = string(p.ID) == thread
		if p.Audience == "" && (m.Text != "" || len(m.Files) > 0) {
			all = append(all, m)
		}
	}
	return all, nil
}

// CanRead implements surface.ReaderDirectory.
func (a App) CanRead(ctx context.Context, m chat.Inbound) (bool, error) {
	r, err := a.Store.GetRoom(ctx, m.Thread.Channel)
	if err != nil || !r.Private {
		return err == nil, gone(err)
	}
	readers, err := a.Store.ListReaders(ctx, r.Root)
	return slices.Contains(readers, account.NameOf(m.Sender.ID)), err
}
