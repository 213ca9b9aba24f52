package store

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// eventPage bounds what a reader of a long log holds in memory.
const eventPage = 64

// Events yields a conversation's events after the given number, as far as they go. An error ends it.
// Unless a turn's reader is among readers, a private turn's events come as Withheld, and the log ends before a held
// turn's events.
func (s *Store) Events(
	ctx context.Context, id chat.ConversationID, after int64, readers ...chat.Identity,
) iter.Seq2[event.Event, error] {
	return readLog(id, after, readers, func(after int64) ([]listEventsRow, error) {
		return s.listEvents(ctx, id, after, eventPage)
	})
}

// readLog decodes the pages that list gives, and applies the rules of who reads what.
func readLog(
	id chat.ConversationID, after int64, readers []chat.Identity, list func(after int64) ([]listEventsRow, error),
) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for {
			rows, err := list(after)
			if err != nil {
				yield(event.Event{}, fmt.Errorf("read events of %s: %w", id, err))
				return
			}
			for _, row := range rows {
				body, err := event.Decode(row.Kind, []byte(row.Body))
				if row.Reader != "" && !slices.Contains(readers, row.Reader) {
					if row.Private == 0 {
						return
					}
					body = event.Withheld{}
				}
				e := event.Event{Seq: row.Seq, Turn: row.TurnID, At: row.CreatedAt.Time, Body: body}
				if !yield(e, err) || err != nil {
					return
				}
				after = row.Seq
			}
			if len(rows) < eventPage {
				return
			}
		}
	}
}

// LastUsage returns what a conversation's last finished turn used.
func (q *Queries) LastUsage(ctx context.Context, id chat.ConversationID) (u event.Usage, err error) {
	body, err := q.lastEventOf(ctx, id, u.Kind())
	if err != nil {
		return u, err
	}
	err = json.Unmarshal([]byte(body), &u)
	return u, err
}

// LastReply returns the last thing that Parley said to everyone outside a turn, or the zero Reply.
func (q *Queries) LastReply(ctx context.Context, id chat.ConversationID) (r event.Reply, _ error) {
	body, err := q.lastEventOf(ctx, id, r.Kind())
	if NotFound(err) {
		return r, nil
	}
	if err != nil {
		return r, err
	}
	err = json.Unmarshal([]byte(body), &r)
	return r, err
}

// Summary folds one turn's events, as far as these readers can read them.
func (s *Store) Summary(
	ctx context.Context, id chat.ConversationID, turn chat.TurnID, firstSeq int64, readers ...chat.Identity,
) (sum event.Summary, _ error) {
	for e, err := range s.Events(ctx, id, firstSeq-1, readers...) {
		if e.Turn == turn {
			sum.Add(e)
		}
		if err != nil || sum.End != nil {
			return sum, err
		}
	}
	return sum, nil
}
