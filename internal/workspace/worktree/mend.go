package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

// verify reads all of a snapshot. It returns ErrDamaged unless one blob store has it whole, as a restore needs.
func (t *Tree) verify(ctx context.Context, ref snapshot.Ref) error {
	var first error
	for _, blobs := range t.blobStores {
		damaged, err := t.at(t.dir, blobs).Damaged(ctx, ref)
		if err != nil || len(damaged) == 0 {
			return err
		}
		if first == nil {
			first = fmt.Errorf("%w: %s is missing or changed", ErrDamaged, damaged[0].Name)
		}
	}
	return first
}

func (t *Tree) verifyRow(ctx context.Context, row store.Snapshot) error {
	ref, err := snapshot.ParseRef(row.Ref)
	if err != nil {
		return err
	}
	return t.verify(ctx, ref)
}

// mend makes a snapshot's damaged parts anew from the working copy, and returns its row. It fails with ErrDamaged if
// the files that those parts held have changed since. No save may be under way.
func (t *Tree) mend(ctx context.Context, row store.Snapshot) (store.Snapshot, error) {
	ref, err := snapshot.ParseRef(row.Ref)
	if err != nil {
		return row, err
	}
	if err := t.verify(ctx, ref); !errors.Is(err, ErrDamaged) {
		return row, err
	}
	t.log.Warn("a stored snapshot is damaged, so it is made again from the working tree", "after_event", row.Seq)
	files := t.at(t.dir, t.blobStores[0])
	damaged, err := files.Damaged(ctx, ref)
	if err != nil {
		return row, err
	}
	ref, err = files.Mend(ctx, ref, damaged)
	if err != nil {
		return row, err
	}
	text, err := json.Marshal(ref)
	if err != nil {
		return row, err
	}
	row.Ref = string(text)
	if err := t.keep(ctx, row, ref); err != nil {
		return row, err
	}
	return row, t.verify(ctx, ref)
}
