package archive

import (
	"archive/tar"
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
func (p Place) Restore(ctx context.Context, from io.Reader) (Report, error) {
	if err := p.Store.CheckEmpty(ctx); err != nil {
		return Report{}, err
	}
	scratch, err := newScratch(p.Dir)
	if err != nil {
		return Report{}, err
	}
	defer scratch.remove()
	err = unpack(from, scratch.Name())
	if errors.Is(err, syscall.ENOSPC) {
		return Report{}, err
	}
	if err != nil {
		return Report{}, fmt.Errorf("it is not a whole backup: %w", err)
	}
	db, err := store.OpenSQLite(ctx, filepath.Join(scratch.Name(), Database))
	if err != nil {
		return Report{}, err
	}
	defer db.Close()
	unsaved, err := unsavedGaps(ctx, db)
	if err != nil {
		return Report{}, err
	}
	var unanswered int64
	err = db.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		unanswered, err = tx.DropWork(ctx)
		if err != nil {
			return err
		}
		return tx.Audit(ctx, chat.Local.Shown(), store.Restored, "installation", "")
	})
	if err != nil {
		return Report{}, err
	}
	report, err := p.Adopt(ctx, db, scratch.Name())
	report.Unanswered = unanswered
	report.Gaps = append(report.Gaps, unsaved...)
	return report, err
}

func unpack(from io.Reader, dir string) error {
	packed, _ := zstd.NewReader(from) // it has no options
	defer packed.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	entries := tar.NewReader(packed)
	for {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if err := unpackFile(root, entry.Name, entries); err != nil {
			return err
		}
	}
	// The checksum is at the very end.
	if _, err := io.Copy(io.Discard, packed); err != nil {
		return err
	}
	_, err = root.Stat(Database)
	return err
}

func unpackFile(root *os.Root, name string, content io.Reader) error {
	mode := fs.FileMode(0o600)
	if path.Dir(name) == "files" {
		mode = 0o444
	}
	_ = root.MkdirAll(path.Dir(name), 0o700) // OpenFile reports a failure too
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer out.Close()
	if _, err := io.Copy(out, content); err != nil {
		return err
	}
	// The umask may have taken bits from the mode.
	if err := out.Chmod(mode); err != nil {
		return err
	}
	return out.Close()
}
