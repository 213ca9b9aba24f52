package github

import (
	"cmp"
	"context"
	"time"

	"parley/internal/domain/chat"
)

// revised passes on what has become of an existing post. Anyone who can write to the repository can edit another's
// post, which is then no edit of its author's.
func (d arrival) revised(ctx context.Context, in chat.Inbound, p post) error {
	author := person(p.author)
	m := in
	m.Kind = chat.Change
	m.Sender = author
	switch {
	case d.Action == "deleted":
		m.Kind = chat.Deletion
	case d.Action == "edited" && d.Changes.Body != nil && person(d.Sender).ID == author.ID:
		var err error
		if m, err = d.readPost(ctx, in, p); err != nil {
			return err
		}
		m.Kind = chat.Edited
		m.PostedAt = p.at
	}
	m.ID = p.id + "/" + chat.MessageID(d.key)
	m.Of = p.id
	m.SentAt = time.Now()
	if m.Kind == chat.Edited {
		// A review does not say when it was edited.
		m.SentAt = cmp.Or(p.updatedAt, m.SentAt)
	}
	m.Late = time.Since(m.SentAt) > time.Minute
	return d.sink.Receive(ctx, m)
}
