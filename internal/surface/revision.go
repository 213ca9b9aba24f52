package surface

import (
	"cmp"
	"time"

	"parley/internal/domain/chat"
)

// Revision is a forge's news of a post that exists already.
type Revision struct {
	// Delivery is the key of the webhook's delivery.
	Delivery string
	Post     chat.MessageID
	Author   chat.Person
	// EditedAt is zero where the forge does not say.
	PostedAt, EditedAt time.Time
	Deleted            bool
	// Editor is who has changed the text, if that has changed.
	Editor chat.PersonID
}

// Message gives what has become of a post in m's thread. read adds the post's new content to a message. Anyone who can
// write to a repository can edit another's post, which is then no edit of its author's.
func (r Revision) Message(m chat.Inbound, read func(chat.Inbound) (chat.Inbound, error)) (_ chat.Inbound, err error) {
	kind, at := chat.Change, time.Now()
	switch {
	case r.Deleted:
		kind = chat.Deletion
	case r.Editor != "" && r.Editor == r.Author.ID:
		if m, err = read(m); err != nil {
			return m, err
		}
		kind, at = chat.Edited, cmp.Or(r.EditedAt, at)
		m.PostedAt = r.PostedAt
	}
	m.Kind = kind
	m.Sender = r.Author
	m.ID = r.Post + "/" + chat.MessageID(r.Delivery)
	m.Of = r.Post
	m.SentAt = at
	m.Late = time.Since(at) > time.Minute
	return m, nil
}
