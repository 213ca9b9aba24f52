package conversation

import (
	"context"

	"parley/internal/pipeline/changes"
	"parley/internal/workspace/sandbox"
)

// lookAtVisitorsChanges brings the stored changes up to what a terminal has left. They then count for no turn.
func (c *conversation) lookAtVisitorsChanges(ctx context.Context) {
	if !c.session.Running() {
		return
	}
	last, err := c.services.Store.EffectiveTurns(ctx, c.row.ID, 1)
	if err != nil || len(last) == 0 {
		return
	}
	masker := c.services.Masker.With(c.workspace.Worker().Token)
	c.workspace.BeforeSave(func(box sandbox.Box) {
		looking, cancel := context.WithTimeout(ctx, changes.CompareFor)
		defer cancel()
		found, err := changes.Compare(looking, box, c.row.ID.Branch(), masker)
		if err == nil {
			err = changes.KeepWhole(ctx, c.claim, last[0], found)
		}
		if err != nil && ctx.Err() == nil {
			c.log.Warn("cannot work out what a terminal has changed", "err", masker.Mask(err.Error()))
		}
	})
}
