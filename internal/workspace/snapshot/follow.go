package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"parley/internal/workspace/sandbox"
)

// Follow brings a tree in which nothing runs into step with its Mirror's changes, which are hostile and may hold up to
// limit bytes. lower is the base's folder if the tree is an upper layer. The tree changes only once the whole stream
// has come and been checked.
func (t Tree) Follow(ctx context.Context, from io.Reader, lower string, owner Owner, limit int64) error {
	held, err := os.CreateTemp(t.Dir, "incoming-")
	if err != nil {
		return err
	}
	defer held.Close()
	if err := os.Remove(held.Name()); err != nil {
		return err
	}
	guard := &spaceGuard{room: t.Room}
	// Compression has frames that stand for nothing, so the stream's own length needs a bound too.
	bounded := io.LimitReader(interruptible{ctx, from}, min(limit, maxBytes)+maxIndex)
	needed, err := t.checkStream(io.TeeReader(bounded, guardedWriter{to: held, guard: guard}), limit)
	if err != nil {
		return err
	}
	if t.Room != nil && t.Room() < needed {
		return ErrNoRoom
	}
	if _, err := held.Seek(0, io.SeekStart); err != nil {
		return err
	}
	// To stop in the middle would be worse than to be late, or to use some of the disk's reserve.
	t.Room = nil
	a := t.newApplier(context.WithoutCancel(ctx), owner)
	a.lower = lower
	return a.apply(held, limit)
}

// checkStream reads a stream to its end, and returns about the room that it takes on a disk.
func (t Tree) checkStream(from io.Reader, limit int64) (needed int64, _ error) {
	r, err := newStreamReader(from, t.Folders, limit)
	if err != nil {
		return 0, err
	}
	defer r.close()
	err = r.each(func(_ *entry, extents []extent) error {
		needed += lengthOf(extents) + blockSize
		_, err := io.CopyN(io.Discard, r, lengthOf(extents))
		return err
	})
	return needed, err
}

// applier lays a stream over a tree. Each entry's folder is one that it has seen to be real, so it follows no link.
type applier struct {
	restoring
	// lower is the base's folder if the tree is an upper layer.
	lower string
	// merged has the folders in which the base's entries show.
	merged map[string]bool
	// applied lists the stream's entries, and cleared has the paths at which something was removed.
	applied []*entry
	cleared map[string]bool
	buffer  []byte
}

func (t Tree) newApplier(ctx context.Context, owner Owner) *applier {
	return &applier{
		restoring: restoring{Tree: t, ctx: ctx, guard: spaceGuard{room: t.Room}, owner: owner},
		merged:    map[string]bool{".": true},
		cleared:   map[string]bool{},
		buffer:    make([]byte, 128<<10),
	}
}

func (a *applier) apply(from io.Reader, limit int64) error {
	r, err := newStreamReader(interruptible{a.ctx, from}, a.Folders, limit)
	if err != nil {
		return err
	}
	defer r.close()
	a.byPath = r.index.byPath
	at := &spot{cursor: cursor{dir: a.Dir}}
	defer at.close()
	err = r.each(func(e *entry, extents []extent) error {
		a.applied = append(a.applied, e)
		return a.put(at, e, r, extents)
	})
	if err != nil {
		return err
	}
	for _, e := range slices.Backward(a.applied) {
		if !e.Mode.IsDir() {
			continue
		}
		if err := at.move(e.Path); err != nil {
			return err
		}
		if err := a.finish(at, e); err != nil {
			return fmt.Errorf("take %.200q: %w", e.Path, err)
		}
	}
	return nil
}

func (a *applier) put(at *spot, e *entry, content io.Reader, extents []extent) error {
	if err := at.move(e.Path); err != nil {
		return err
	}
	old, err := at.root.Lstat(at.name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if old != nil && old.IsDir() && e.Mode.IsDir() && !e.Opaque {
		return a.reopen(at, e)
	}
	if old != nil {
		if err := a.clear(at, e.Path, old); err != nil {
			return err
		}
	}
	switch {
	case e.Mode.IsDir():
		return a.makeFolder(at, e, old != nil)
	case e.hasContent():
		return a.unpackFile(at, e, content, extents, a.buffer)
	case e.isDeletion() && a.inBase(e.Path) == nil:
		return nil
	default:
		return a.create(at, e)
	}
}

func (a *applier) clear(at *spot, name string, old fs.FileInfo) error {
	a.cleared[name] = true
	if old.IsDir() {
		sandbox.UnlockFolders(at.root, at.name)
	}
	return at.root.RemoveAll(at.name)
}

// reopen makes a folder that stays fit to be changed. It gets its own mode at the end.
func (a *applier) reopen(at *spot, e *entry) error {
	if err := unix.Fchmodat(at.fd, at.name, 0o700, 0); err != nil || !a.hasFolderInBase(e.Path) {
		return err
	}
	folder, err := at.root.Open(at.name)
	if err != nil {
		return err
	}
	defer folder.Close()
	opacity, err := opacityOf(folder)
	a.merged[e.Path] = opacity != isOpaque
	return err
}

// makeFolder keeps the base's folder of that name hidden if what it replaces has hidden it.
func (a *applier) makeFolder(at *spot, e *entry, replaces bool) error {
	if err := unix.Mkdirat(at.fd, at.name, 0o700); err != nil || !a.hasFolderInBase(e.Path) {
		return err
	}
	if replaces || e.Opaque {
		return at.makeOpaque()
	}
	a.merged[e.Path] = true
	return nil
}

func (a *applier) hasFolderInBase(name string) bool {
	kind := a.inBase(name)
	return kind != nil && kind.IsDir()
}

// inBase gives the kind of the base's entry that would show at a path, or nil if none would.
func (a *applier) inBase(name string) *fs.FileMode {
	if a.lower == "" || !a.merged[path.Dir(name)] {
		return nil
	}
	// No link is on the way, since each folder on it has been seen to be one.
	info, err := os.Lstat(filepath.Join(a.lower, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		// What cannot be looked up, as in a locked folder, may be there.
		return new(fs.ModeDir)
	}
	return new(info.Mode())
}

// CheckLayers fails unless a folder's disk can hold the marks of an upper layer.
func CheckLayers(dir string) error {
	dir, err := os.MkdirTemp(dir, ".probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := unix.Mknod(filepath.Join(dir, "whiteout"), unix.S_IFCHR, 0); err != nil {
		return fmt.Errorf("make a whiteout: %w", err)
	}
	if err := unix.Setxattr(dir, opaqueAttribute, []byte{isOpaque}, 0); err != nil {
		return fmt.Errorf("mark a folder: %w", err)
	}
	return nil
}
