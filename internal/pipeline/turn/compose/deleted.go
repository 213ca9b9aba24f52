package compose

import (
	"context"
	"slices"

	"parley/internal/store"
)

// maxTurnsBack is how far back a deleted message can be pointed out.
const maxTurnsBack = 100

// deletedMessages tells an agent which of the messages that it remembers have been deleted since its last turn began.
func deletedMessages(ctx context.Context, t Turn, d *Draft) error {
	if !t.Remembers {
		return nil
	}
	changed, err := t.Store.ChangedInputs(ctx, t.Memory.ID)
	if err != nil || !slices.ContainsFunc(changed, store.Input.IsDeleted) {
		return err
	}
	turns, err := t.Store.EffectiveTurns(ctx, t.Memory.ID, maxTurnsBack)
	if err != nil {
		return err
	}
	for back, turn := range turns {
		for _, input := range changed {
			remembered := input.TurnID == turn.ID && turn.FirstSeq > t.Memory.FreshSeq
			if remembered && input.DeletedAt.After(turns[0].StartedAt.Time) {
				d.text.Deleted(input.Message.V.Author(), back+1)
			}
		}
	}
	return nil
}
