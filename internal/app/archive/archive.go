// Package archive moves an installation: into a backup, out of one, and from SQLite to PostgreSQL. It keeps track of
// the copies that this leaves.
//
// A backup is a tar file, compressed with zstd. It has snapshots/CONVERSATION/OBJECT, snapshots/base-ID/OBJECT,
// files/ID, and last parley.db, which is SQLite.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"parley/internal/pipeline/files"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

// Database is the SQLite file's name, in a backup and in a data folder.
const Database = "parley.db"

// Place is where an installation keeps things.
type Place struct {
	Store *store.Store
	// Dir is the data folder. Blobs is nil if the snapshots are there too.
	Dir   string
	Blobs snapshot.BlobStore
	// Log is told when a copy will be deleted, unless it is nil.
	Log *slog.Logger
}

// Report says what was moved.
type Report struct {
	Rows, Objects int64
	// Gaps are what the copy lacks. All the rest is in it.
	Gaps []Gap
	// Unanswered are the messages that a restore gives up.
	Unanswered int64
}

// open finds an object in the data folder, or else in the blob store.
func (p Place) open(ctx context.Context, o object) (io.ReadCloser, error) {
	f, err := os.OpenInRoot(p.Dir, o.path())
	if errors.Is(err, fs.ErrNotExist) && p.Blobs != nil {
		return p.Blobs.Get(ctx, o.group, o.Name)
	}
	return f, err
}

// blobsFor is where this installation stores an object.
func (p Place) blobsFor(o object) (blobs snapshot.BlobStore, group string) {
	switch {
	case p.Blobs != nil:
		return p.Blobs, o.group
	case o.group == files.BlobGroup:
		return snapshot.Folder(p.Dir), "files"
	}
	return snapshot.Folder(filepath.Join(p.Dir, "snapshots")), o.group
}

// holds reads an object, and reports whether it is there and sound.
func (p Place) holds(ctx context.Context, o object) (bool, error) {
	blobs, group := p.blobsFor(o)
	content, err := blobs.Get(ctx, group, o.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer content.Close()
	var read snapshot.Progress
	_, err = io.Copy(&read, content)
	return o.matches(read), err
}

// Adopt takes over a SQLite database and the objects beside it, which are laid out as in a data folder.
// The rows come last and in one transaction, so after a failure it can be run again.
func (p Place) Adopt(ctx context.Context, from *store.Store, dir string) (r Report, _ error) {
	if err := p.Store.CheckEmpty(ctx); err != nil {
		return r, err
	}
	inv, err := takeInventory(ctx, from)
	if err != nil {
		return r, err
	}
	for _, folder := range []string{dir, p.Dir} {
		if err := os.MkdirAll(filepath.Join(folder, "snapshots"), 0o700); err != nil {
			return r, err
		}
	}
	sound := map[string]bool{}
	for _, o := range inv.objects {
		if err := ctx.Err(); err != nil {
			return r, err
		}
		if !fs.ValidPath(o.path()) {
			continue
		}
		sound[o.path()], err = p.adoptObject(ctx, o, dir)
		if err != nil {
			return r, fmt.Errorf("copy %s: %w", o.path(), err)
		}
		if sound[o.path()] {
			r.Objects++
		}
	}
	r.Gaps = inv.gaps(sound)
	r.Rows, err = from.CopyTo(ctx, p.Store)
	return r, err
}

// adoptObject stores an object, and reports whether the installation then has it sound.
func (p Place) adoptObject(ctx context.Context, o object, dir string) (bool, error) {
	held, err := p.holds(ctx, o)
	if held || err != nil {
		return held, err
	}
	if p.Blobs == nil && dir == p.Dir {
		// The object is damaged or missing in the very place to which it would be copied.
		return false, nil
	}
	path := filepath.Join(dir, o.path())
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	sound, err := Place{Dir: dir}.holds(ctx, o)
	if err != nil {
		return false, err
	}
	// A damaged object is stored too, since most of its files can be rescued.
	blobs, group := p.blobsFor(o)
	if err := blobs.Put(ctx, group, o.Name, path); err != nil || !sound {
		return false, err
	}
	held, err = p.holds(ctx, o)
	if err == nil && !held {
		err = errors.New("the store does not give back what it was given")
	}
	return held, err
}
