package worktree

import (
	"context"
	"errors"
	"slices"

	"parley/internal/store"
)

// ErrNotKept means that there is no snapshot from before the last turn.
var ErrNotKept = errors.New("the earlier snapshot is not kept")

// Undo returns the files and the memory to before the last turn that had an effect, and commits also with that.
// Nothing may be running in the tree. After a failure, nothing has changed.
func (t *Tree) Undo(ctx context.Context, also func(context.Context, store.Owned) error) error {
	select {
	case <-t.last.stored:
	case <-ctx.Done():
		return ctx.Err()
	}
	s, err := t.adopt(ctx)
	if err != nil {
		return err
	}
	t.settled = false
	before := seqOf(s.turns[min(1, len(s.turns)):])
	if i := slices.IndexFunc(s.snapshots, func(from store.Snapshot) bool { return from.Seq == before }); i >= 0 {
		return t.restore(ctx, s, s.snapshots[i], also)
	}
	if before > 0 {
		return ErrNotKept
	}
	held, _ := t.shelves[0].List(ctx, string(t.id))
	if err := t.switchTo(ctx, s, store.NewID(), store.Snapshot{}, also); err != nil {
		return err
	}
	// No save follows that would drop the undone turn's snapshot.
	if needed, err := t.Store.KeptRefs(ctx, t.id); err == nil {
		t.prune(held, needed)
	}
	return t.discard()
}

// Condemn sees to it that all changes since Open are lost, also through a crash, and commits also with that.
// It fails if the state at Open is not safely stored.
func (t *Tree) Condemn(ctx context.Context, also func(context.Context, store.Owned) error) error {
	select {
	case <-t.last.stored:
	case <-ctx.Done():
		return ctx.Err()
	}
	if t.last.err != nil {
		return t.last.err
	}
	err := t.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return errors.Join(tx.DisownWorkingCopy(ctx, t.id, store.NewID()), also(ctx, tx))
	})
	t.condemned = err == nil
	return err
}
