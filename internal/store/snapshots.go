package store

import (
	"context"
	"strings"
)

// PutSnapshot stores a snapshot's row, as a sound one.
func (q *Queries) PutSnapshot(ctx context.Context, s Snapshot) error {
	return q.SetSnapshot(ctx, SetSnapshotParams{
		ConversationID: s.ConversationID, Seq: s.Seq, Ref: s.Ref, Runtime: s.Runtime, Memory: s.Memory, ReadAt: s.ReadAt,
	})
}

// Inherited reports whether a turn is a fork's copy of its original's, whose id has a suffix. A fork never saves those.
func (t Turn) Inherited() bool { return strings.Contains(string(t.ID), ".") }
