package console

import (
	"cmp"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// markSeen marks the thread as read, and finds its first unread post if the page does not reach back to that.
func (v *visit) markSeen(r *roomView) error {
	unread, err := v.Ops.Rooms.Seen(v.ctx, v.by, r.Room, r.Root)
	if err != nil || r.Earlier == "" {
		return err
	}
	var shown int64
	for _, p := range r.Posts {
		if p.Audience == "" {
			shown++
		}
	}
	if unread <= shown {
		return nil
	}
	first, err := v.Ops.Rooms.FirstOfLast(v.ctx, r.Room, r.Thread, unread)
	if first != "" {
		r.FirstUnread = r.path("/posts/" + string(first))
	}
	return err
}

func (v *visit) loadUnreadThreads(r *roomView) (err error) {
	if r.Root == nil {
		r.UnreadThreads, err = v.Ops.Rooms.UnreadThreads(v.ctx, v.by, r.Room)
	}
	return err
}

func seeAllThreads(v *visit) error {
	return v.stay(v.Ops.Rooms.SeeAllThreads(v.ctx, v.by, v.path("room")))
}

// gist is enough of a post to know it by.
func gist(p ops.Post) string {
	said := p.Content.V
	if said.Deleted {
		return "A deleted post"
	}
	return p.Author.Name + ": " + chat.Clip(cmp.Or(said.Text, surface.Plain(said.View), "a file"), 120)
}
