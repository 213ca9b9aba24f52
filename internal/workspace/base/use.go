package base

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"parley/internal/store"
	"parley/internal/workspace/disk"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
)

// An unpacked copy counts in the boot that wrote it. In a later boot it counts only if it was synced, which Tidy does
// afterwards so that no thread waits for the disk.
const (
	// unpackedFile names the files' owner and the boot. Its time is when the copy was last used.
	unpackedFile = "unpacked"
	// syncedFile names the files' owner.
	syncedFile = "synced"
)

func (s *Store) syncedMark() string { return fmt.Sprintf("owner %d", s.Owner) }

func (s *Store) unpackedMark() string { return s.syncedMark() + " boot " + disk.BootID() }

func (s *Store) hasMark(id ID, file, mark string) bool {
	found, err := os.ReadFile(filepath.Join(s.folder(id), file))
	return err == nil && string(found) == mark
}

func (s *Store) isSynced(id ID) bool { return s.hasMark(id, syncedFile, s.syncedMark()) }

func (s *Store) isUnpacked(id ID) bool {
	return s.hasMark(id, unpackedFile, s.unpackedMark()) || s.isSynced(id)
}

// Use returns the host folder that holds a base's folders, and unpacks it if need be. The folder must not be changed,
// and stays until release is called. Use fails with snapshot.ErrDamaged if it needs the stored base, and that is
// damaged or gone.
func (s *Store) Use(ctx context.Context, id ID) (dir string, release func(), _ error) {
	if !idPattern.MatchString(string(id)) {
		return "", nil, fmt.Errorf("%w: %q is no base's id", snapshot.ErrDamaged, id)
	}
	h, release := s.hold(id)
	if err := s.ensureUnpacked(ctx, id, h); err != nil {
		release()
		return "", nil, fmt.Errorf("unpack the base %s: %w", id, err)
	}
	now := time.Now()
	_ = os.Chtimes(filepath.Join(s.folder(id), unpackedFile), now, now) // only the order of removal depends on it
	return s.folder(id), release, nil
}

func (s *Store) ensureUnpacked(ctx context.Context, id ID, h *holding) error {
	unlock, err := h.unpacking.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if s.isUnpacked(id) {
		return nil
	}
	for {
		b, err := s.read(ctx, id)
		if err != nil {
			return err
		}
		err = s.unpack(ctx, b)
		if !errors.Is(err, snapshot.ErrDamaged) {
			return err
		}
		// Another node may have mended the base meanwhile, which drops the objects that were replaced.
		noted, noteErr := s.noteCheck(ctx, b, damagedCheck(err))
		if noted || noteErr != nil {
			return errors.Join(err, noteErr)
		}
	}
}

// unpack restores a base from the first blob store that has it whole.
func (s *Store) unpack(ctx context.Context, b stored) error {
	return s.blobStores.FirstWhole(func(blobs snapshot.BlobStore, _ bool) error { return s.unpackFrom(ctx, b, blobs) })
}

func (s *Store) unpackFrom(ctx context.Context, b stored, blobs snapshot.BlobStore) error {
	dir := s.aside(b.id)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	defer s.erase(ctx, dir)
	if err := s.files(b.id, b.Folders.V, dir, blobs).Restore(ctx, b.ref, s.Owner); err != nil {
		return err
	}
	return s.install(b.id, dir)
}

// aside is a new name for an unfinished folder.
func (s *Store) aside(id ID) string { return s.unfinished(string(id) + "." + store.NewID()) }

// install makes a whole folder the base's unpacked copy, in one step.
func (s *Store) install(id ID, dir string) error {
	if err := os.WriteFile(filepath.Join(dir, unpackedFile), []byte(s.unpackedMark()), 0o600); err != nil {
		return err
	}
	if _, err := s.moveAside(id); err != nil {
		return err
	}
	return os.Rename(dir, s.folder(id))
}

// moveAside takes a base's unpacked copy away in one step, if there is one. Tidy removes it unless the caller does.
func (s *Store) moveAside(id ID) (to string, _ error) {
	to = s.aside(id)
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return "", err
	}
	if err := os.Rename(s.folder(id), to); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return to, nil
}

// Lay makes dir, which is empty or missing, a new working copy of a base. lower is for sandbox.Spec.Base, and is empty
// on a node without overlays. After a failure dir holds a part.
func (s *Store) Lay(ctx context.Context, id ID, dir string) (lower string, release func(), _ error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	return s.fill(ctx, id, dir, func(on snapshot.Base) error {
		return snapshot.Tree{Dir: dir, Room: s.Room}.Lay(ctx, on, s.Owner)
	})
}

// Restore is Lay with a snapshot's changes on top. The tree's folder is empty.
func (s *Store) Restore(
	ctx context.Context, to snapshot.Tree, ref snapshot.Ref,
) (lower string, release func(), _ error) {
	return s.fill(ctx, ID(ref.Base), to.Dir, func(on snapshot.Base) error {
		return to.RestoreOn(ctx, ref, on, s.Owner)
	})
}

// fill has do make a working copy in dir. If this node's copy of the base turns out to have changed, it unpacks the
// base again and starts over.
func (s *Store) fill(
	ctx context.Context, id ID, dir string, do func(snapshot.Base) error,
) (lower string, release func(), err error) {
	lower, release, err = s.fillOnce(ctx, id, do)
	if !errors.Is(err, snapshot.ErrBaseChanged) {
		return lower, release, err
	}
	s.Log.Warn("this server's copy of a base has changed, so the base is unpacked again", "base", id, "err", err)
	os.Remove(filepath.Join(s.folder(id), syncedFile))
	os.Remove(filepath.Join(s.folder(id), unpackedFile))
	if err := sandbox.Erase(dir); err != nil {
		return "", nil, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", nil, err
	}
	return s.fillOnce(ctx, id, do)
}

func (s *Store) fillOnce(ctx context.Context, id ID, do func(snapshot.Base) error) (string, func(), error) {
	unpacked, release, err := s.Use(ctx, id)
	if err != nil {
		return "", nil, err
	}
	if err := do(snapshot.Base{ID: string(id), Dir: unpacked, Overlay: s.Overlays}); err != nil {
		release()
		return "", nil, err
	}
	if !s.Overlays {
		return "", release, nil
	}
	return unpacked, release, nil
}
