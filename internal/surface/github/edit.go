package github

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// revised passes on what has become of an existing post.
func (d arrival) revised(ctx context.Context, in chat.Inbound, p post) error {
	revision := surface.Revision{
		Delivery: d.key, Post: p.id, Author: person(p.author), PostedAt: p.at, EditedAt: p.updatedAt,
		Deleted: d.Action == "deleted",
	}
	if d.Action == "edited" && d.Changes.Body != nil {
		revision.Editor = person(d.Sender).ID
	}
	m, err := revision.Message(in, func(m chat.Inbound) (chat.Inbound, error) { return d.readPost(ctx, m, p) })
	if err != nil {
		return err
	}
	return d.sink.Receive(ctx, m)
}
