package gitea

import (
	"context"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// revised passes on what has become of an existing post, which was last changed at a given time.
func (d delivery) revised(ctx context.Context, t thread, p post, at time.Time) error {
	revision := surface.Revision{
		Delivery: d.key, Post: p.ID, Author: p.Author, PostedAt: p.At, EditedAt: at, Deleted: d.Action == "deleted",
	}
	if d.Action == "edited" {
		revision.Editor = d.app.person(d.self, d.Sender).ID
	}
	read := func(m chat.Inbound) (chat.Inbound, error) { return d.posted(ctx, t, m, p) }
	m, err := revision.Message(d.inThread(t, d.Pull), read)
	if err != nil {
		return err
	}
	return d.sink.Receive(ctx, m)
}

// revisedInReview is revised for a comment in a review, whose delivery does not say where it is. One that is still a
// draft is passed over.
func (d delivery) revisedInReview(ctx context.Context, t thread, edited post) error {
	submitted, err := d.app.inReviews(ctx, t)
	i := slices.IndexFunc(submitted, func(p post) bool { return p.ID == edited.ID })
	if err != nil || i < 0 {
		return err
	}
	p := submitted[i]
	p.raw = edited.raw
	return d.revised(ctx, t, p, d.Comment.Updated)
}
