// Package archive moves an installation: into a backup, out of one, and from SQLite to PostgreSQL.
//
// A backup is a tar file, compressed with zstd. It has snapshots/CONVERSATION/OBJECT, files/ID, and last parley.db, which is SQLite.
package archive

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"parley/internal/files"
	"parley/internal/snapshot"
	"parley/internal/store"
)

// Database is the SQLite file's name, in a backup and in a data folder.
const Database = "parley.db"

// Place is where an installation keeps things.
type Place struct {
	Store *store.Store
	// Dir is the data folder. Shelf is nil if the snapshots are there too.
	Dir   string
	Shelf snapshot.Shelf
}

// Report counts what was moved.
type Report struct {
	Rows, Objects int64
	// Missing are objects that the store has lost, and Unsaved working trees that are in no snapshot.
	Missing, Unsaved int64
	// Unanswered are the messages that a restore gives up.
	Unanswered int64
}

// object is a snapshot's part or an attachment.
type object struct {
	group, name string
	size        int64
	// damaged is set if its snapshot is known to be.
	damaged bool
}

// path is its place in a backup and in a data folder.
func (o object) path() string {
	if o.group == files.Group {
		return "files/" + o.name
	}
	return "snapshots/" + o.group + "/" + o.name
}

// objects lists all that a database refers to.
func objects(ctx context.Context, db *store.Store) (all []object, _ error) {
	refs, err := db.AllRefs(ctx)
	attachments, filesErr := db.AllFiles(ctx)
	for _, row := range refs {
		// One that cannot be read has nothing to keep.
		if ref := (snapshot.Ref{}); json.Unmarshal([]byte(row.Ref), &ref) == nil {
			for _, o := range ref.Objects() {
				all = append(all, object{string(row.ConversationID), o.Name, o.Size, row.Damaged})
			}
		}
	}
	for _, f := range attachments {
		all = append(all, object{files.Group, f.ID, f.Size, false})
	}
	slices.SortFunc(all, func(a, b object) int { return cmp.Compare(a.path(), b.path()) })
	return slices.Compact(all), cmp.Or(err, filesErr)
}

func (p Place) open(ctx context.Context, o object) (io.ReadCloser, error) {
	f, err := os.OpenInRoot(p.Dir, o.path())
	if errors.Is(err, fs.ErrNotExist) && p.Shelf != nil {
		return p.Shelf.Get(ctx, o.group, o.name)
	}
	return f, err
}

// Adopt takes over a SQLite database and the objects beside it, which are laid out as in a data folder.
// The rows come last and in one transaction, so after a failure it can be run again.
func (p Place) Adopt(ctx context.Context, from *store.Store, dir string) (r Report, _ error) {
	all, err := objects(ctx, from)
	if err := cmp.Or(err, p.Store.Vacant(ctx)); err != nil {
		return r, err
	}
	for _, o := range all {
		path := filepath.Join(dir, o.path())
		if _, absent := os.Stat(path); absent != nil || !fs.ValidPath(o.path()) || p.Shelf == nil && dir == p.Dir {
			continue
		}
		if r.Objects++; p.Shelf != nil {
			err = p.Shelf.Put(ctx, o.group, o.name, path)
		} else if o.group == files.Group {
			err = snapshot.Folder(p.Dir).Put(ctx, "files", o.name, path)
		} else if err = os.MkdirAll(filepath.Join(p.Dir, "snapshots"), 0o700); err == nil {
			err = snapshot.Folder(filepath.Join(p.Dir, "snapshots")).Put(ctx, o.group, o.name, path)
		}
		if err != nil {
			return r, err
		}
	}
	r.Rows, err = from.CopyTo(ctx, p.Store)
	return r, err
}
