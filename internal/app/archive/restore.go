package archive

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/klauspost/compress/zstd"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// Restore reads a backup to its end before it changes anything.
func (p Place) Restore(ctx context.Context, from io.Reader) (r Report, _ error) {
	if err := p.Store.Vacant(ctx); err != nil {
		return r, err
	}
	scratch, err := newScratch(p.Dir)
	if err != nil {
		return r, err
	}
	defer scratch.remove()
	if err := unpack(from, scratch.Name()); errors.Is(err, syscall.ENOSPC) {
		return r, err
	} else if err != nil {
		return r, fmt.Errorf("it is not a whole backup: %w", err)
	}
	db, err := store.OpenSQLite(ctx, filepath.Join(scratch.Name(), Database))
	if err != nil {
		return r, err
	}
	defer db.Close()
	unsaved, err := unsavedGaps(ctx, db)
	if err != nil {
		return r, err
	}
	var unanswered int64
	err = db.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		unanswered, err = tx.DropWork(ctx)
		return cmp.Or(err, tx.Audit(ctx, chat.Local.Shown(), store.Restored, "installation", ""))
	})
	if err == nil {
		r, err = p.Adopt(ctx, db, scratch.Name())
	}
	r.Unanswered = unanswered
	r.Gaps = append(r.Gaps, unsaved...)
	return r, err
}

func unpack(from io.Reader, dir string) error {
	packed, _ := zstd.NewReader(from) // it has no options
	defer packed.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for entries := tar.NewReader(packed); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			// The checksum is at the very end.
			_, err = io.Copy(io.Discard, packed)
			_, absent := root.Stat(Database)
			return cmp.Or(err, absent)
		} else if err != nil {
			return err
		}
		_ = root.MkdirAll(path.Dir(entry.Name), 0o700) // the next call says so too
		mode := map[bool]fs.FileMode{false: 0o600, true: 0o444}[path.Dir(entry.Name) == "files"]
		out, err := root.OpenFile(entry.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = io.Copy(out, entries)
		if err := cmp.Or(err, out.Chmod(mode), out.Close()); err != nil {
			return err
		}
	}
}
