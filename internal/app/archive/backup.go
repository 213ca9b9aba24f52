package archive

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"

	"parley/internal/domain/chat"
	"parley/internal/lib/durable"
	"parley/internal/pipeline/files"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

const (
	// tries bounds how often the database is copied again because a running server has since dropped one of its objects.
	tries = 3
	// savedIn is how long after a turn its snapshot is waited for.
	savedIn = 30 * time.Second
)

type backup struct {
	Place
	out *tar.Writer
	// sound has the path of each object that is written, and says whether it is what was stored.
	sound map[string]bool
	gaps  []Gap
	// outdated is set if the server has gone on from the copy of the database, so that a new copy may lack less.
	outdated bool
}

// Backup writes a new file while servers run. The file has its name only once it is whole.
func (p Place) Backup(ctx context.Context, file string) (Report, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return Report{}, err
	}
	part, err := os.CreateTemp(filepath.Dir(file), partPrefix)
	if err != nil {
		return Report{}, fmt.Errorf("cannot write %s: %w", file, errors.Unwrap(err))
	}
	defer part.Close()
	defer p.dropPart(context.WithoutCancel(ctx), part.Name())
	if err := markInUse(part); err != nil {
		return Report{}, err
	}
	err = p.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.SetCopy(ctx, copyAt(partCopy, part.Name())); err != nil {
			return err
		}
		return tx.Audit(ctx, chat.Local.Shown(), store.BackedUp, "installation", "")
	})
	if err != nil {
		return Report{}, err
	}
	report, err := p.write(ctx, part, file)
	if err != nil {
		return report, err
	}
	if err := part.Sync(); err != nil {
		return report, err
	}
	err = p.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.SetCopy(ctx, copyAt(backupCopy, file))
	})
	if err != nil {
		return report, err
	}
	return report, durable.Rename(part.Name(), file)
}

// write puts most objects first, so that few are left once the database has been copied.
func (p Place) write(ctx context.Context, part *os.File, file string) (Report, error) {
	scratch, err := newScratch(p.Dir)
	if err != nil {
		return Report{}, err
	}
	defer scratch.remove()
	packed, _ := zstd.NewWriter(part, zstd.WithEncoderLevel(zstd.SpeedFastest)) // the options are sound
	defer packed.Close()
	b := &backup{Place: p, out: tar.NewWriter(packed), sound: map[string]bool{}}
	if err := b.addObjects(ctx, p.Store); err != nil {
		return Report{}, err
	}
	var copied string
	for try := range tries {
		copied = filepath.Join(scratch.Name(), fmt.Sprint(try))
		if err := b.copyDatabase(ctx, copied, part.Name(), file); err != nil {
			return Report{}, err
		}
		if !b.outdated {
			break
		}
	}
	if err := b.addDatabase(copied); err != nil {
		return Report{}, err
	}
	if err := b.out.Close(); err != nil {
		return Report{}, err
	}
	return Report{Objects: int64(len(b.sound)), Gaps: b.gaps}, packed.Close()
}

func (b *backup) copyDatabase(ctx context.Context, path, part, file string) (err error) {
	b.outdated = false
	if err := b.Store.Dump(ctx, path); err != nil {
		return err
	}
	db, err := store.OpenSQLite(ctx, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	// An installation that is restored from this backup knows of it by its final name.
	err = db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.DeleteCopy(ctx, "", store.Text(part)); err != nil {
			return err
		}
		return tx.SetCopy(ctx, copyAt(backupCopy, file))
	})
	if err != nil {
		return err
	}
	unsaved, err := unsavedTrees(ctx, db)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(savedIn)
	for _, tree := range unsaved {
		if err := b.awaitSave(ctx, db, tree, deadline); err != nil {
			return err
		}
	}
	if err := b.addObjects(ctx, db); err != nil {
		return err
	}
	left, err := unsavedGaps(ctx, db)
	b.gaps = append(b.gaps, left...)
	return err
}

// awaitSave gives the copy of the database a snapshot that was under way when the copy was made.
func (b *backup) awaitSave(ctx context.Context, copied *store.Store, tree unsavedTree, deadline time.Time) error {
	for tree.awaited.ID != "" {
		saved, err := b.Store.ListSnapshots(ctx, tree.id)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(saved, func(s store.Snapshot) bool { return s.Seq == tree.awaited.FirstSeq })
		if i >= 0 {
			return copied.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.PutSnapshot(ctx, saved[i]) })
		}
		if len(saved) > 0 && saved[0].Seq > tree.awaited.FirstSeq {
			b.outdated = true
			break
		}
		if time.Since(tree.awaited.EndedAt.Time) > savedIn || time.Now().After(deadline) {
			break
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (b *backup) addObjects(ctx context.Context, db *store.Store) error {
	inv, err := takeInventory(ctx, db)
	if err != nil {
		return err
	}
	for _, o := range inv.objects {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, written := b.sound[o.path()]; written {
			continue
		}
		err := b.addObject(ctx, o)
		if errors.Is(err, fs.ErrNotExist) {
			b.outdated = b.outdated || o.loss != ""
		} else if err != nil {
			return fmt.Errorf("copy %s: %w", o.path(), err)
		}
	}
	b.gaps = inv.gaps(b.sound)
	return nil
}

// addObject also writes an object that is damaged, since most of its files can be rescued.
func (b *backup) addObject(ctx context.Context, o object) error {
	stored, err := b.open(ctx, o)
	if err != nil {
		return err
	}
	defer stored.Close()
	var read snapshot.Progress
	content := io.TeeReader(stored, &read)
	size := o.Size
	if o.group == files.BlobGroup {
		// An attachment keeps the size that it has, since nothing else tells a restore that it is damaged.
		whole, err := io.ReadAll(io.LimitReader(content, o.Size+1))
		if err != nil {
			return err
		}
		content = bytes.NewReader(whole)
		size = int64(len(whole))
	}
	if err := b.add(o.path(), size, io.MultiReader(content, zeros{})); err != nil {
		return err
	}
	b.sound[o.path()] = o.matches(read)
	return nil
}

// zeros fill up an object that is too short, so that the rest of the backup can be read.
type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func (b *backup) addDatabase(path string) error {
	content, err := os.Open(path)
	if err != nil {
		return err
	}
	defer content.Close()
	info, err := content.Stat()
	if err != nil {
		return err
	}
	return b.add(Database, info.Size(), content)
}

func (b *backup) add(name string, size int64, content io.Reader) error {
	if err := b.out.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: time.Now()}); err != nil {
		return err
	}
	_, err := io.CopyN(b.out, content, size)
	return err
}
