package store

import (
	"context"
	"time"

	"parley/internal/domain/chat"
)

// OwnThread is a conversation in which a person has had a turn.
type OwnThread struct {
	Conversation
	// First is that person's first message there that has not been deleted.
	First chat.Inbound
}

// OwnThreads lists a person's conversations with an app that were active since a time, the most recent first.
func (q *Queries) OwnThreads(
	ctx context.Context, app chat.AppID, who chat.PersonID, since time.Time, most int32,
) (all []OwnThread, _ error) {
	// Nobody's text can match, since JSON escapes its quotes.
	person := `{"id":"` + string(who) + `"%`
	found, err := q.conversationsOf(ctx, conversationsOfParams{App: app, Since: At(since), Speaker: person, Most: most})
	if err != nil {
		return nil, err
	}
	for _, c := range found {
		first, err := q.firstMessageOf(ctx, c.ID, `%"sender":`+person)
		if err != nil && !NotFound(err) {
			return nil, err
		}
		// LIKE is looser than equality.
		if first.V.Sender.ID == who {
			all = append(all, OwnThread{Conversation: c, First: first.V})
		}
	}
	return all, nil
}
