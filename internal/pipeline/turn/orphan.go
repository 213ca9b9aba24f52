package turn

import (
	"context"

	"parley/internal/domain/event"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/store"
)

// EndOrphan records the ending of a turn that an earlier owner left running.
func (s *Starter) EndOrphan(
	ctx context.Context, tx store.Owned, c store.Conversation, t store.Turn, how ending.Ending,
) error {
	countEnding(tx, c, how)
	if err := s.Outlets.End(ctx, tx, t.ID, event.TurnEnded(how)); err != nil {
		return err
	}
	return tx.NoteWork(ctx, t.ID, store.ChangesMissed)
}
