package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"

	"parley/internal/store"
	"parley/internal/workspace/base"
	"parley/internal/workspace/snapshot"
)

// ErrDamaged means that no snapshot can be restored. Open says so until the snapshots are put back, or given up.
var ErrDamaged = snapshot.ErrDamaged

// Commit is a write that succeeds or fails together with a change to the tree.
type Commit = func(context.Context, store.Owned) error

// Open makes the working copy current, and returns once it may be changed. A restore may take the conversation's
// memory back, so its row is to be read afterwards. An empty tree is to be prepared, and then given MarkReady.
func (t *Tree) Open(ctx context.Context) (empty bool, err error) {
	t.cancelSleep()
	if !t.open || t.lost {
		s, err := t.adopt(ctx)
		switch {
		case err != nil:
			return false, err
		case !t.open:
			return t.resume(ctx, s)
		case s.behind():
			// Without this save, the coming turn could not be undone.
			t.Save()
		}
	}
	usable, err := t.takeUpBase(ctx)
	if err != nil {
		return false, err
	}
	if !usable {
		return t.reopen(ctx)
	}
	select {
	case <-t.last.captured:
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// MarkReady says that an empty tree has been prepared.
func (t *Tree) MarkReady() error {
	err := writeMark(t.dir, t.copyName)
	t.open = err == nil
	return err
}

// resume restores the newest snapshot that is sound. A conversation that has no snapshot gets an empty tree.
func (t *Tree) resume(ctx context.Context, s standing) (empty bool, err error) {
	if len(s.snapshots) == 0 {
		err := t.beginEmpty(ctx, s)
		return err == nil, err
	}
	for _, from := range s.snapshots {
		if err := t.restore(ctx, s, from, nil); !errors.Is(err, ErrDamaged) {
			return false, err
		}
		err := t.claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
			return tx.MarkDamaged(ctx, t.id, from.Seq)
		})
		if err != nil {
			return false, err
		}
	}
	return false, ErrDamaged
}

func (t *Tree) beginEmpty(ctx context.Context, s standing) error {
	// The copy of a conversation's first owner needs no new name, which saves its first turn a commit.
	t.copyName = s.WorkingCopy
	if len(s.turns) > 0 || s.Memory != "" || s.Epoch > 1 {
		t.copyName = store.NewID()
		if err := t.switchTo(ctx, s, t.copyName, store.Snapshot{}, nil); err != nil {
			return err
		}
	}
	if err := t.discard(); err != nil {
		return err
	}
	return os.Mkdir(t.dir, 0o700)
}

// restore replaces the working copy with a snapshot, wholly or not at all.
func (t *Tree) restore(ctx context.Context, s standing, from store.Snapshot, undo Commit) error {
	name := store.NewID()
	staged := t.scratch(name)
	defer t.erase(ctx, staged)
	on, err := t.stage(ctx, from, staged, name)
	if err != nil {
		if errors.Is(err, ErrDamaged) {
			t.log.Error("a snapshot cannot be restored", "after_event", from.Seq, "err", err)
		}
		return fmt.Errorf("restore the working tree: %w", err)
	}
	if err := t.switchTo(ctx, s, name, from, undo); err != nil {
		on.letGo()
		return fmt.Errorf("restore the working tree: %w", err)
	}
	if err := t.replaceWith(staged); err != nil {
		on.letGo()
		return err
	}
	t.standOn(on)
	t.open = true
	return nil
}

func (t *Tree) replaceWith(staged string) error {
	if err := t.discard(); err != nil {
		return err
	}
	return os.Rename(staged, t.dir)
}

// stage makes dir a ready working copy of a snapshot, with the given name.
func (t *Tree) stage(ctx context.Context, from store.Snapshot, dir, name string) (footing, error) {
	ref, err := snapshot.ParseRef(from.Ref)
	if err != nil {
		return footing{}, err
	}
	on, err := t.unpack(ctx, ref, dir)
	if err != nil {
		return footing{}, err
	}
	if err := writeMark(dir, name); err != nil {
		on.letGo()
		return footing{}, err
	}
	return on, nil
}

// unpack restores a snapshot to dir, from the first blob store that has it whole. The caller lets go of its base.
func (t *Tree) unpack(ctx context.Context, ref snapshot.Ref, dir string) (on footing, err error) {
	err = t.blobStores.FirstWhole(func(blobs snapshot.BlobStore, takesNew bool) (err error) {
		on, err = t.unpackFrom(ctx, t.at(dir, blobs), ref, takesNew)
		return err
	})
	return on, err
}

func (t *Tree) unpackFrom(ctx context.Context, files snapshot.Tree, ref snapshot.Ref, takesNew bool) (footing, error) {
	t.erase(ctx, files.Dir)
	if err := ctx.Err(); err != nil {
		return footing{}, err
	}
	if err := os.Mkdir(files.Dir, 0o700); err != nil {
		return footing{}, err
	}
	on, err := t.fill(ctx, files, ref)
	if err != nil {
		return footing{}, err
	}
	if takesNew {
		return on, nil
	}
	// The next snapshot goes to another blob store, where it has no parts to share.
	if err := files.Reset(); err != nil {
		on.letGo()
		return footing{}, err
	}
	return on, nil
}

func (t *Tree) fill(ctx context.Context, files snapshot.Tree, ref snapshot.Ref) (footing, error) {
	if ref.Base == "" {
		return footing{}, files.Restore(ctx, ref, t.Owner)
	}
	lower, release, err := t.Bases.Restore(ctx, files, ref)
	return footing{id: base.ID(ref.Base), lower: lower, release: release}, err
}

// switchTo names a new working copy, and takes the memory back to the snapshot that the copy comes from.
// Turns since that snapshot count as lost, unless undo accounts for them.
func (t *Tree) switchTo(ctx context.Context, s standing, name string, from store.Snapshot, undo Commit) error {
	to := store.SetWorkingCopyParams{
		ID: t.id, WorkingCopy: name, Runtime: from.Runtime, Memory: from.Memory, ReadAt: from.ReadAt,
	}
	if from.Seq <= s.FreshSeq {
		to.Memory = ""
		to.ReadAt = s.FreshAt
	}
	if undo == nil {
		to.LostSeq = s.LostSeq
		if from.Seq < seqOf(s.turns) {
			to.LostSeq = from.Seq + 1
		}
	}
	return t.claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := tx.SetWorkingCopy(ctx, to); err != nil {
			return err
		}
		// The snapshots up to the restored one are taken as sound. Any later snapshot is damaged, or undone.
		if err := tx.MarkSound(ctx, t.id, from.Seq); err != nil {
			return err
		}
		if _, err := tx.GiveUpDamaged(ctx); err != nil {
			return err
		}
		if err := tx.DeleteSnapshotsAfter(ctx, t.id, from.Seq); err != nil {
			return err
		}
		if err := tx.DeleteChangesAfter(ctx, t.id, from.Seq); err != nil {
			return err
		}
		if from.Ref == "" {
			if err := dropUnusedBases(ctx, tx); err != nil {
				return err
			}
		}
		if undo == nil {
			return nil
		}
		return undo(ctx, tx)
	})
}
