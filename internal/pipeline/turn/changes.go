package turn

import (
	"context"
	"log/slog"

	"parley/internal/domain/chat"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/changes"
	"parley/internal/store"
	"parley/internal/workspace"
	"parley/internal/workspace/sandbox"
)

// comparison works out what a turn has changed.
type comparison struct {
	turn   chat.TurnID
	branch string
	claim  *store.Claim
	masker *secret.Masker
	log    *slog.Logger
}

// begin returns at once. The turn's ending is stored by then, so neither its last words nor a command has to wait.
func (c comparison) begin(ctx context.Context, w workspace.Workspace) {
	ctx = context.WithoutCancel(ctx)
	w.BeforeSave(func(box sandbox.Box) {
		if err := c.keep(ctx, box); err != nil {
			c.log.Error("cannot store a turn's changes", "err", err)
		}
	})
}

func (c comparison) keep(ctx context.Context, box sandbox.Box) error {
	looking, cancel := context.WithTimeout(ctx, changes.CompareFor)
	defer cancel()
	found, err := changes.Compare(looking, box, c.branch, c.masker)
	if err == nil {
		return changes.Keep(ctx, c.claim, c.turn, found)
	}
	c.log.Warn("cannot work out a turn's changes", "err", c.masker.Mask(err.Error()))
	return c.claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.MissChanges(ctx, c.turn)
	})
}
