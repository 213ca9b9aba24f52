package worktree

import (
	"context"
	"errors"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

// awaitFor is how long a snapshot that is under way is waited for.
const awaitFor = 20 * time.Second

// Await returns the snapshot of the last turn up to an event that ended and had an effect, and never that of an
// earlier turn. It returns the zero snapshot if nothing is kept from then or before.
func (m *Manager) Await(ctx context.Context, id chat.ConversationID, seq int64) (store.Snapshot, error) {
	deadline := time.After(awaitFor)
	for {
		// The state is read first, since a conversation sleeps only after its last save.
		c, err := m.Store.GetConversation(ctx, id)
		if err != nil {
			return store.Snapshot{}, err
		}
		found, err := m.snapshotOf(ctx, c, seq)
		if !errors.Is(err, snapshot.ErrNotSaved) || c.State == store.Unsaved {
			return found, err
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-deadline:
			return found, err
		case <-ctx.Done():
			return found, ctx.Err()
		}
	}
}

func (m *Manager) snapshotOf(ctx context.Context, c store.Conversation, seq int64) (store.Snapshot, error) {
	turn, err := m.Store.LastEndedTurn(ctx, c.ID, seq)
	if err != nil && !store.NotFound(err) {
		return store.Snapshot{}, err
	}
	all, err := m.Store.ListSnapshots(ctx, c.ID)
	if err != nil {
		return store.Snapshot{}, err
	}
	var earlier, later bool
	for _, s := range all {
		if s.Seq == turn.FirstSeq {
			return s, nil
		}
		earlier = earlier || s.Seq < turn.FirstSeq
		later = later || s.Seq > turn.FirstSeq
	}
	switch {
	case !later && c.State != store.Asleep && turn.ID != "" && !turn.Inherited():
		return store.Snapshot{}, snapshot.ErrNotSaved
	case earlier:
		return store.Snapshot{}, snapshot.ErrNeverSaved
	}
	return store.Snapshot{}, nil
}
