package store

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/lib/async"
)

// eventPage bounds what a reader of a long log holds in memory.
const eventPage = 64

// Events yields a conversation's events after the given number, as far as they go. An error ends it.
// Unless a turn's reader is given, a sealed turn's events come as Withheld, and those of a held one not yet.
func (s *Store) Events(ctx context.Context, id chat.ConversationID, after int64, readers ...chat.Identity) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for {
			rows, err := s.listEvents(ctx, id, after, eventPage)
			if err != nil {
				yield(event.Event{}, fmt.Errorf("read events of %s: %w", id, err))
				return
			}
			for _, row := range rows {
				body, err := event.Decode(row.Kind, []byte(row.Body))
				if row.Reader != "" && !slices.Contains(readers, row.Reader) {
					if body = (event.Withheld{}); row.Private == 0 {
						return
					}
				}
				if !yield(event.Event{Seq: row.Seq, Turn: row.TurnID, At: row.CreatedAt.Time, Body: body}, err) || err != nil {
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

// Watch returns a channel that is ready whenever the conversation's log may have grown since it was last
// received from. It carries no events, so a slow reader never holds up a turn.
func (s *Store) Watch(id chat.ConversationID) (grown <-chan struct{}, stop func()) {
	w := &s.watchers
	bell := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bells == nil {
		w.bells = map[chat.ConversationID][]chan struct{}{}
	}
	w.bells[id] = append(w.bells[id], bell)
	return bell, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.bells[id] = slices.DeleteFunc(w.bells[id], func(b chan struct{}) bool { return b == bell })
		if len(w.bells[id]) == 0 {
			delete(w.bells, id)
		}
	}
}

// NotifyWatchers wakes those who watch a conversation, once tx has committed.
func (s *Store) NotifyWatchers(tx *Tx, id chat.ConversationID) {
	tx.After(func() { s.watchers.ring(id) })
	tx.NotifyNodes(watched, string(id))
}

// NotifyAllWatchers wakes every watcher on this node.
func (s *Store) NotifyAllWatchers() {
	s.watchers.mu.Lock()
	ids := slices.Collect(maps.Keys(s.watchers.bells))
	s.watchers.mu.Unlock()
	for _, id := range ids {
		s.watchers.ring(id)
	}
}

type watchers struct {
	mu    sync.Mutex
	bells map[chat.ConversationID][]chan struct{}
}

func (w *watchers) ring(id chat.ConversationID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, watcher := range w.bells[id] {
		async.Notify(watcher)
	}
}

// LastUsage returns what a conversation's last finished turn used.
func (q *Queries) LastUsage(ctx context.Context, id chat.ConversationID) (u event.Usage, err error) {
	body, err := q.lastEventOf(ctx, id, u.Kind())
	if err == nil {
		err = json.Unmarshal([]byte(body), &u)
	}
	return u, err
}

// Summary folds one turn's events, as far as these readers can read them.
func (s *Store) Summary(ctx context.Context, id chat.ConversationID, turn chat.TurnID, firstSeq int64, readers ...chat.Identity) (sum event.Summary, _ error) {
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
