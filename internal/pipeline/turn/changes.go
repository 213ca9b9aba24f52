package turn

import (
	"context"

	"parley/internal/pipeline/changes"
	"parley/internal/store"
	"parley/internal/workspace/sandbox"
)

// changesState is how the turn's changes stand at its end. It is empty if the turn can have made none.
func (r *run) changesState(how Ending) store.ChangesState {
	switch {
	case !r.journal.HasCalledTools() && !r.followed, r.turn.audience.Private():
		return ""
	case !r.session.Running(), how == Shutdown, how == Erased:
		return store.ChangesMissed
	}
	return store.ChangesDue
}

// lookAtChanges begins to work out what the turn has changed. The turn's ending is stored by then, so neither its last
// words nor a command waits for that.
func (r *run) lookAtChanges(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	r.session.workspace.BeforeSave(func(box sandbox.Box) {
		if err := r.keepChanges(ctx, box); err != nil {
			r.log.Error("cannot store a turn's changes", "err", err)
		}
	})
}

func (r *run) keepChanges(ctx context.Context, box sandbox.Box) error {
	looking, cancel := context.WithTimeout(ctx, changes.CompareFor)
	defer cancel()
	found, err := changes.Compare(looking, box, r.spec.OwnBranch(), r.journal.Masker())
	if err == nil {
		return changes.Keep(ctx, r.order.Claim, r.order.Request.ID, found)
	}
	r.log.Warn("cannot work out a turn's changes", "err", r.journal.Masker().Mask(err.Error()))
	return r.order.Claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.MissChanges(ctx, r.order.Request.ID)
	})
}
