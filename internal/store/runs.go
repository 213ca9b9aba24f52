package store

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
)

// ReadsRun reports whether an account can read a private run: it caused the event, or has a grant for the run or for
// its source.
func (q *Queries) ReadsRun(ctx context.Context, run PrivateRun, account string, own []chat.Identity) (bool, error) {
	if slices.Contains(own, run.Identity) {
		return true, nil
	}
	readers, err := q.runReaders(ctx, run.Source, string(run.ConversationID))
	return slices.Contains(readers, account), err
}
