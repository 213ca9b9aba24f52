package store

import (
	"context"

	"parley/internal/domain/chat"
)

// ChangesState says whether a turn's changes are stored.
type ChangesState string

const (
	// ChangesDue means that they are being worked out.
	ChangesDue ChangesState = "due"
	// ChangesKnown means that they are stored.
	ChangesKnown ChangesState = "known"
	// ChangesMissed means that the turn's sandbox was gone or too slow. The next turn that does work counts them as its
	// own, and until then the snapshot gives the whole.
	ChangesMissed ChangesState = "missed"
)

// NoteWork records that a turn which has ended may have changed files. It ignores a turn that leaves no effect.
func (q *Queries) NoteWork(ctx context.Context, turn chat.TurnID, state ChangesState) error {
	return q.AddChanges(ctx, string(state), Now().UnixMicro(), turn)
}
