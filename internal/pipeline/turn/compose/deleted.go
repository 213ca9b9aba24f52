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
			if !remembered || !input.DeletedAt.After(turns[0].StartedAt.Time) {
				continue
			}
			standing, err := standingBeside(ctx, t, input)
			if err != nil {
				return err
			}
			d.text.Deleted(input.Message.V.Author(), back+1, standing)
		}
	}
	return nil
}

// standingBeside counts the messages that are left of those which a deleted message's author had in its turn.
func standingBeside(ctx context.Context, t Turn, deleted store.Input) (count int, _ error) {
	inputs, err := t.Store.TurnInputs(ctx, deleted.TurnID)
	for _, other := range inputs {
		if !other.IsDeleted() && other.Message.V.Author().ID == deleted.Message.V.Author().ID {
			count++
		}
	}
	return count, err
}
