package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"parley/internal/store"
	"parley/internal/workspace/base"
	"parley/internal/workspace/snapshot"
)

// footing is the base that a working copy stands on. The zero value is no base.
type footing struct {
	id base.ID
	// lower is the base's folder if the working copy is an upper layer.
	lower   string
	release func()
}

func (f footing) letGo() {
	if f.release != nil {
		f.release()
	}
}

// standOn gives up the base that the tree holds, for another or for none.
func (t *Tree) standOn(f footing) {
	t.footing.letGo()
	t.footing = f
}

// Base is the base of a working copy that is open or has been given BeginOn. It is empty if there is none.
func (t *Tree) Base() base.ID { return t.footing.id }

// Lower is for sandbox.Spec.Base. It is empty if the working copy is whole without an overlay.
func (t *Tree) Lower() string { return t.footing.lower }

// BeginOn makes an empty tree a working copy of a base, unless base.Store.Lay has made its folder one already. It fails
// with ErrDamaged if the base is damaged or swept. After any failure the tree is to be opened again.
func (t *Tree) BeginOn(ctx context.Context, id base.ID) error {
	laid, err := snapshot.BaseOf(t.dir)
	if err != nil {
		return err
	}
	if laid.ID != "" && laid.ID != string(id) {
		return fmt.Errorf("the working tree is on the base %s, not on %s", laid.ID, id)
	}
	err = t.claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := dropUnusedBases(ctx, tx); err != nil {
			return err
		}
		return base.Refer(ctx, tx.Tx, t.id, id)
	})
	if err != nil {
		return err
	}
	if laid.ID != "" {
		return t.holdBase(ctx, laid)
	}
	lower, release, err := t.Bases.Lay(ctx, id, t.dir)
	if err != nil {
		return err
	}
	t.standOn(footing{id: id, lower: lower, release: release})
	return nil
}

// holdBase takes hold of the base of a working copy that is there already. A full copy needs nothing of its base.
func (t *Tree) holdBase(ctx context.Context, laid snapshot.Base) error {
	id := base.ID(laid.ID)
	if !laid.Overlay {
		t.standOn(footing{id: id, release: t.Bases.Hold(id)})
		return nil
	}
	lower, release, err := t.Bases.Use(ctx, id)
	if err != nil {
		return err
	}
	t.standOn(footing{id: id, lower: lower, release: release})
	return nil
}

// takeUpBase makes an open working copy fit to run in. It reports false for an upper layer that this node cannot
// mount, because it has lost its overlays or the base.
func (t *Tree) takeUpBase(ctx context.Context) (usable bool, _ error) {
	if t.footing.id != "" {
		return true, nil
	}
	laid, err := snapshot.BaseOf(t.dir)
	if err != nil || laid.ID == "" {
		return err == nil, err
	}
	if laid.Overlay && !t.Bases.Overlays {
		return false, nil
	}
	err = t.holdBase(ctx, laid)
	if errors.Is(err, ErrDamaged) {
		return false, nil
	}
	return err == nil, err
}

// reopen replaces an upper layer that cannot be mounted with a restore of its own snapshot.
func (t *Tree) reopen(ctx context.Context) (empty bool, _ error) {
	t.save()
	if err := t.last.wait(ctx); err != nil {
		return false, err
	}
	if err := t.prove(ctx, t.last); err != nil {
		return false, err
	}
	t.last = noSave()
	if err := t.discard(); err != nil {
		return false, err
	}
	s, err := t.readStanding(ctx)
	if err != nil {
		return false, err
	}
	return t.resume(ctx, s)
}

// secureBase fails unless the blob store has the working copy's base, without which no snapshot can take its place.
func (t *Tree) secureBase(ctx context.Context) error {
	laid, err := snapshot.BaseOf(t.dir)
	if err != nil || laid.ID == "" {
		return err
	}
	return t.Bases.Secure(ctx, base.ID(laid.ID))
}

// dropUnusedBases lets go of the bases that none of a conversation's snapshots needs. It is for a tree that is empty.
func dropUnusedBases(ctx context.Context, tx store.Owned) error {
	unused, err := tx.BasesOf(ctx, tx.ID)
	if err != nil || len(unused) == 0 {
		return err
	}
	refs, err := tx.KeptRefs(ctx, tx.ID)
	if err != nil {
		return err
	}
	for _, text := range refs {
		ref, _ := snapshot.ParseRef(text) // a ref that cannot be read needs nothing
		unused = slices.DeleteFunc(unused, func(id string) bool { return id == ref.Base })
	}
	for _, id := range unused {
		if err := tx.DeleteBaseReference(ctx, tx.ID, id); err != nil {
			return err
		}
	}
	return nil
}
