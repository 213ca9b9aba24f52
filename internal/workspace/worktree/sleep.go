package worktree

import (
	"context"
	"errors"
	"slices"

	"parley/internal/lib/panics"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

// lastCheck is the work that proves, before sleep, that the store has all that the working copy has.
type lastCheck struct {
	cancel context.CancelFunc
	done   chan struct{}
	// err is set before done is closed.
	err error
}

// BeginSleep begins the last save before sleep, and its check. Nothing may be running in the tree. Once the channel is
// closed, call Sleep.
func (t *Tree) BeginSleep(ctx context.Context) (<-chan struct{}, error) {
	if t.sleepCheck != nil {
		return t.sleepCheck.done, nil
	}
	if _, err := t.adopt(ctx); err != nil {
		return nil, err
	}
	t.Save()
	checking, cancel := context.WithCancel(t.ctx)
	check := &lastCheck{cancel: cancel, done: make(chan struct{})}
	last := t.last
	open := t.open
	t.sleepCheck = check
	t.running.Go(func() {
		defer close(check.done)
		defer cancel()
		defer panics.Recover(&check.err)
		check.err = last.wait(checking)
		if check.err == nil && open {
			check.err = t.proveWithBase(checking, last)
		}
	})
	return check.done, nil
}

// cancelSleep gives up the check before sleep, so that a message does not wait for it.
func (t *Tree) cancelSleep() {
	if t.sleepCheck == nil {
		return
	}
	t.sleepCheck.cancel()
	<-t.sleepCheck.done
	if t.sleepCheck.err == nil {
		t.last = noSave()
	}
	t.sleepCheck = nil
}

// Sleep removes the working copy if it is saved.
func (t *Tree) Sleep(ctx context.Context) error {
	if t.open && t.sleepCheck.err != nil {
		return t.claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
			return tx.SetState(ctx, t.id, store.Unsaved)
		})
	}
	proven := t.open
	if err := t.discard(); err != nil {
		return err
	}
	return t.claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
		if proven {
			if err := tx.SetCheck(ctx, soundCheck(t.id)); err != nil {
				return err
			}
		}
		return tx.SetAsleep(ctx, t.id)
	})
}

func (t *Tree) proveWithBase(ctx context.Context, last *save) error {
	if err := t.prove(ctx, last); err != nil {
		return err
	}
	err := t.secureBase(ctx)
	if err != nil && ctx.Err() == nil {
		t.log.Error("a working tree's base is not safely stored, so the tree stays on this disk", "err", err)
	}
	return err
}

// prove compares every file with the last save, reads the save back from the store, and remakes what is wrong.
func (t *Tree) prove(ctx context.Context, last *save) error {
	if last.err != nil && !errors.Is(last.err, ErrDamaged) {
		return last.err
	}
	row, err := t.saveThoroughly(ctx, last)
	if errors.Is(err, ErrDamaged) {
		err = t.remake(ctx, row)
	}
	if err != nil && ctx.Err() == nil {
		t.log.Error("cannot save a working tree, so it stays on this disk", "err", err)
	}
	return err
}

// saveThoroughly stores a thorough capture if it differs from the last save, and verifies what is stored.
func (t *Tree) saveThoroughly(ctx context.Context, last *save) (store.Snapshot, error) {
	row, ref, err := t.capture(ctx, snapshot.Tree.CaptureThoroughly)
	if err != nil {
		return row, err
	}
	if last.err != nil || row != last.row {
		if err := t.keep(ctx, row, ref); err != nil {
			return row, err
		}
	}
	return row, t.blobStores.Verify(ctx, string(t.id), ref)
}

// remake stores a sound snapshot in newest's place. The snapshot for !undo is mended too, or else dropped.
func (t *Tree) remake(ctx context.Context, newest store.Snapshot) error {
	all, err := t.Store.ListSnapshots(ctx, t.id)
	if err != nil {
		return err
	}
	// The older snapshots come first, while the last capture still tells which files their damaged packs held.
	var beyondRepair []int64
	for _, older := range all {
		if older.Seq >= newest.Seq {
			continue
		}
		if _, err := t.mend(ctx, older); errors.Is(err, ErrDamaged) {
			beyondRepair = append(beyondRepair, older.Seq)
		} else if err != nil {
			return err
		}
	}
	// A snapshot whose upload found a part missing has no row to mend.
	err = ErrDamaged
	if slices.Contains(all, newest) {
		_, err = t.mend(ctx, newest)
	}
	if errors.Is(err, ErrDamaged) {
		err = t.saveInFull(ctx)
	}
	if err != nil {
		return err
	}
	return t.claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
		for _, seq := range beyondRepair {
			if err := tx.DeleteSnapshot(ctx, t.id, seq); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *Tree) saveInFull(ctx context.Context) error {
	row, ref, err := t.capture(ctx, captureInFull)
	if err != nil {
		return err
	}
	if err := t.keep(ctx, row, ref); err != nil {
		return err
	}
	return t.blobStores.Verify(ctx, string(t.id), ref)
}
