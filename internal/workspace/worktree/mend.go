package worktree

import (
	"context"
	"encoding/json"
	"errors"

	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

func (t *Tree) verifyRow(ctx context.Context, row store.Snapshot) error {
	ref, err := snapshot.ParseRef(row.Ref)
	if err != nil {
		return err
	}
	return t.blobStores.Verify(ctx, string(t.id), ref)
}

// mend makes a snapshot's damaged parts anew from the working copy, and returns its row. It fails with ErrDamaged if
// the files that those parts held have changed since. No save may be under way.
func (t *Tree) mend(ctx context.Context, row store.Snapshot) (store.Snapshot, error) {
	ref, err := snapshot.ParseRef(row.Ref)
	if err != nil {
		return row, err
	}
	if err := t.blobStores.Verify(ctx, string(t.id), ref); !errors.Is(err, ErrDamaged) {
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
	return row, t.blobStores.Verify(ctx, string(t.id), ref)
}
