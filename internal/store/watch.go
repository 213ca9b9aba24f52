package store

import (
	"maps"
	"slices"
	"sync"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
)

// Asks is watched in place of a conversation, for any ask that opens or closes.
const Asks chat.ConversationID = "asks"

// Watch returns a channel that is ready whenever the conversation's log may have grown since it was last
// received from. It carries no events, so a slow reader never holds up a turn.
func (s *Store) Watch(id chat.ConversationID) (_ <-chan struct{}, stop func()) {
	w := &s.watchers
	grown := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.channels == nil {
		w.channels = map[chat.ConversationID][]chan struct{}{}
	}
	w.channels[id] = append(w.channels[id], grown)
	return grown, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.channels[id] = slices.DeleteFunc(w.channels[id], func(c chan struct{}) bool { return c == grown })
		if len(w.channels[id]) == 0 {
			delete(w.channels, id)
		}
	}
}

// NotifyWatchers wakes those who watch a conversation, once tx has committed.
func (s *Store) NotifyWatchers(tx *Tx, id chat.ConversationID) {
	tx.After(func() { s.watchers.notify(id) })
	tx.NotifyNodes(watched, string(id))
}

// NotifyAllWatchers wakes every watcher on this node.
func (s *Store) NotifyAllWatchers() {
	s.watchers.mu.Lock()
	ids := slices.Collect(maps.Keys(s.watchers.channels))
	s.watchers.mu.Unlock()
	for _, id := range ids {
		s.watchers.notify(id)
	}
}

type watchers struct {
	mu       sync.Mutex
	channels map[chat.ConversationID][]chan struct{}
}

func (w *watchers) notify(id chat.ConversationID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, watcher := range w.channels[id] {
		async.Notify(watcher)
	}
}
