package worktree

import (
	"context"
	"errors"
	"slices"

	"parley/internal/store"
	"parley/internal/workspace/base"
	"parley/internal/workspace/snapshot"
)

// ErrNotKept means that there is no snapshot from before the last turn.
var ErrNotKept = errors.New("the earlier snapshot is not kept")

// Undo returns the files and the memory to before the last turn that had an effect, together with a commit.
// Nothing may be running in the tree. After a failure, nothing has changed.
func (t *Tree) Undo(ctx context.Context, with Commit) error {
	t.cancelSleep()
	if err := t.last.wait(ctx); err != nil {
		return err
	}
	s, err := t.adopt(ctx)
	if err != nil {
		return err
	}
	before := seqOf(s.turns[min(1, len(s.turns)):])
	i := slices.IndexFunc(s.snapshots, func(from store.Snapshot) bool { return from.Seq == before })
	if i >= 0 {
		return t.returnTo(ctx, s, s.snapshots[i], with)
	}
	if before > 0 {
		return ErrNotKept
	}
	stored, _ := t.blobStores[0].List(ctx, string(t.id))
	if err := t.switchTo(ctx, s, store.NewID(), store.Snapshot{}, with); err != nil {
		return err
	}
	// No save follows that would drop the undone turn's snapshot.
	if needed, err := t.Store.KeptRefs(ctx, t.id); err == nil {
		t.prune(ctx, stored, needed)
	}
	return t.discard()
}

// CanUndoRunningTurn reports whether Undo will work once the running turn has ended, given the room for a restore.
func (t *Tree) CanUndoRunningTurn(ctx context.Context, room int64) bool {
	turns, err := t.Store.EffectiveTurns(ctx, t.id, 2)
	if err != nil || len(turns) == 0 || turns[0].Ending != "" {
		return false
	}
	snapshots, err := t.Store.ListSnapshots(ctx, t.id)
	if err != nil {
		return false
	}
	before := seqOf(turns[1:])
	i := slices.IndexFunc(snapshots, func(s store.Snapshot) bool { return s.Seq == before })
	if i < 0 {
		// Before the first turn, the tree was empty.
		return before == 0
	}
	ref, err := snapshot.ParseRef(snapshots[i].Ref)
	if err != nil || snapshots[i].Damaged {
		return false
	}
	if ref.Base != "" {
		forBase, err := t.Bases.RoomToCopy(ctx, base.ID(ref.Base))
		if err != nil {
			return false
		}
		room -= forBase
	}
	return ref.RoomToRestore() <= room
}

// returnTo restores a snapshot, which it mends from the working copy if need be.
func (t *Tree) returnTo(ctx context.Context, s standing, to store.Snapshot, with Commit) error {
	err := t.restore(ctx, s, to, with)
	if !errors.Is(err, ErrDamaged) || !t.open {
		return err
	}
	mended, err := t.mend(ctx, to)
	if err != nil {
		return err
	}
	return t.restore(ctx, s, mended, with)
}

// DiscardChanges ensures that all changes since Open are lost, even through a crash, together with a commit.
// It fails if the state at Open is not safely stored.
func (t *Tree) DiscardChanges(ctx context.Context, with Commit) error {
	if err := t.last.wait(ctx); err != nil {
		return err
	}
	if t.last.err != nil {
		return t.last.err
	}
	if err := t.secureNewest(ctx); err != nil {
		return err
	}
	if err := t.secureBase(ctx); err != nil {
		return err
	}
	err := t.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := tx.DisownWorkingCopy(ctx, t.id, store.NewID()); err != nil {
			return err
		}
		return with(ctx, tx)
	})
	t.changesDiscarded = err == nil
	return err
}

// secureNewest reads the newest snapshot back, and mends it if it is damaged.
func (t *Tree) secureNewest(ctx context.Context) error {
	all, err := t.Store.ListSnapshots(ctx, t.id)
	if err != nil || len(all) == 0 {
		return err
	}
	_, err = t.mend(ctx, all[0])
	if errors.Is(err, ErrDamaged) {
		// The working copy stays, and its next save shares nothing with this snapshot.
		resetErr := t.at(t.dir, t.blobStores[0]).Reset()
		return errors.Join(err, resetErr)
	}
	return err
}
