package gitea

import (
	"context"
	"slices"
	"time"

	"parley/internal/domain/chat"
)

// revised passes on what has become of an existing post, which was last changed at a given time. Anyone who can write
// to the repository can edit another's post, which is then no edit of its author's.
func (d delivery) revised(ctx context.Context, t thread, p post, at time.Time) error {
	m := d.inThread(t, d.Pull)
	m.Kind = chat.Change
	m.Sender = p.Author
	switch {
	case d.Action == "deleted":
		m.Kind = chat.Deletion
	case d.Action == "edited" && d.app.person(d.self, d.Sender).ID == p.Author.ID:
		var err error
		if m, err = d.posted(ctx, t, m, p); err != nil {
			return err
		}
		m.Kind = chat.Edited
		m.PostedAt = p.At
	}
	m.ID = p.ID + "/" + chat.MessageID(d.key)
	m.Of = p.ID
	m.SentAt = time.Now()
	if m.Kind == chat.Edited {
		m.SentAt = at
	}
	m.Late = time.Since(m.SentAt) > time.Minute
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
