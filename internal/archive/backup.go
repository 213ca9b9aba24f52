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
	"path/filepath"
	"time"

	"github.com/klauspost/compress/zstd"

	"parley/internal/chat"
	"parley/internal/store"
)

// tries bounds how often the database is copied again because a running server has since dropped one of its objects.
const tries = 3

type backup struct {
	Place
	Report
	out     *tar.Writer
	written map[string]bool
	// short counts the objects that their store has cut short.
	short int64
}

// Backup writes one while servers run. Most objects go first, so that few are left once the database has been copied.
func (p Place) Backup(ctx context.Context, to io.Writer) (Report, error) {
	if err := p.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.Audit(ctx, chat.Local.Shown(), store.BackedUp, "installation", "")
	}); err != nil {
		return Report{}, err
	}
	scratch, err := os.MkdirTemp(p.Dir, "archive-")
	if err != nil {
		return Report{}, err
	}
	defer os.RemoveAll(scratch)
	packed, _ := zstd.NewWriter(to, zstd.WithEncoderLevel(zstd.SpeedFastest)) // the options are sound
	b := &backup{Place: p, out: tar.NewWriter(packed), written: map[string]bool{}}
	err = b.addObjects(ctx, p.Store)
	var copied string
	for try := 0; err == nil && try < tries && (try == 0 || b.Missing > 0); try++ {
		copied = filepath.Join(scratch, fmt.Sprint(try))
		err = b.copyDatabase(ctx, copied)
	}
	if err == nil {
		err = b.addDatabase(copied)
	}
	b.Objects, b.Missing = int64(len(b.written)), b.Missing+b.short
	return b.Report, cmp.Or(err, b.out.Close(), packed.Close())
}

func (b *backup) copyDatabase(ctx context.Context, path string) error {
	if err := b.Store.Dump(ctx, path); err != nil {
		return err
	}
	db, err := store.OpenSQLite(ctx, path)
	if err != nil {
		return err
	}
	b.Unsaved, err = db.CountUnsaved(ctx)
	return cmp.Or(err, b.addObjects(ctx, db), db.Close())
}

func (b *backup) addObjects(ctx context.Context, db *store.Store) error {
	all, err := objects(ctx, db)
	b.Missing = 0
	for _, o := range all {
		if err = cmp.Or(err, ctx.Err()); err != nil || b.written[o.path()] {
			continue
		}
		var content io.ReadCloser
		if content, err = b.open(ctx, o); errors.Is(err, fs.ErrNotExist) {
			if err = nil; !o.damaged {
				b.Missing++
			}
		} else if err == nil {
			b.written[o.path()], err = true, b.add(o.path(), o.size, content)
		}
	}
	return err
}

func (b *backup) addDatabase(path string) error {
	info, err := os.Stat(path)
	content, openErr := os.Open(path)
	if err := cmp.Or(err, openErr); err != nil {
		return err
	}
	return b.add(Database, info.Size(), content)
}

// add fills up an object that is too short, which keeps it as damaged as it was and the rest of the backup sound.
func (b *backup) add(name string, size int64, content io.ReadCloser) error {
	defer content.Close()
	if err := b.out.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: time.Now()}); err != nil {
		return err
	}
	n, err := io.CopyN(b.out, content, size)
	for ; errors.Is(err, io.EOF) && n < size; n++ {
		_, _ = b.out.Write([]byte{0}) // a failure shows at the next entry
	}
	if errors.Is(err, io.EOF) {
		b.short++
		return nil
	}
	return err
}
