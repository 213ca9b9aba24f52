package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A tree on a base has one of two forms. Either its folders are the upper layers of overlays, or they are a full copy
// of the base. Both give the same kind of snapshot: what an upper layer holds, with its deletions and opaque folders.

// Base is a tree that never changes, on which other trees begin.
type Base struct {
	ID string
	// Dir is the Dir of the Tree that was captured or restored as the base.
	Dir string
	// Overlay is true if trees on the base are upper layers, and false if they are copies.
	Overlay bool
}

const (
	// baseLink is a symbolic link to the base's id. A power cut can empty a file, but not a link.
	baseLink = "base"
	// copiedFile is in a copy only. It lists the base's entries, with the stamps that they got in the copy.
	copiedFile = "copied"
)

// Caches hold downloads and compiled code that their programs make again unasked, so a tree on a base does not save
// them. The rest of ~/.cache is saved, since Poetry, Playwright and others install there.
var Caches = []string{
	"home/.npm", "home/.cache/go-build", "home/.cache/golangci-lint", "home/.cache/gopls", "home/.cache/pip",
	"home/.cache/uv", "home/.cache/pypoetry/cache", "home/.cache/pypoetry/artifacts", "home/.cache/yarn",
	"home/.cache/pnpm", "home/.cache/node-gyp", "home/.cache/composer", "home/.cache/ccache", "home/.cache/sccache",
}

// BaseOf tells what the tree in a folder stands on. The result has no Dir, and no ID if the tree has no base.
func BaseOf(dir string) (Base, error) {
	id, err := os.Readlink(filepath.Join(dir, baseLink))
	if errors.Is(err, fs.ErrNotExist) {
		return Base{}, nil
	}
	if err != nil {
		return Base{}, err
	}
	_, err = os.Lstat(filepath.Join(dir, copiedFile))
	if errors.Is(err, fs.ErrNotExist) {
		return Base{ID: id, Overlay: true}, nil
	}
	return Base{ID: id}, err
}

// Lay makes a tree whose Dir is empty a new tree on a base. After a failure the tree holds a part.
func (t Tree) Lay(ctx context.Context, on Base, owner Owner) error {
	if !on.Overlay {
		if _, err := t.copyBase(ctx, on, owner, nil); err != nil {
			return err
		}
	}
	return os.Symlink(on.ID, filepath.Join(t.Dir, baseLink))
}

// RestoreOn is Restore for a snapshot that has a base.
func (t Tree) RestoreOn(ctx context.Context, ref Ref, on Base, owner Owner) error {
	if ref.Base != on.ID {
		return fmt.Errorf("the snapshot is of the base %q, not of %q", ref.Base, on.ID)
	}
	r, err := t.beginRestore(ctx, ref, owner)
	if err != nil {
		return err
	}
	if on.Overlay {
		r.done = r.idleDeletions(on)
	} else {
		r.done, err = t.copyBase(ctx, on, owner, r.byPath)
		if err != nil {
			return err
		}
		r.flat = true
	}
	if err := r.run(ref); err != nil {
		return err
	}
	return os.Symlink(on.ID, filepath.Join(t.Dir, baseLink))
}

// CopiedAt is when the tree was copied from its base, by the clock that stamps files. It is zero for any other tree.
func (t Tree) CopiedAt() time.Time {
	info, err := os.Stat(filepath.Join(t.Dir, copiedFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Captured is the tree's last capture or restore, or the zero Ref.
func (t Tree) Captured() Ref { return t.readState().ref }
