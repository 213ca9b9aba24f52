package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"parley/internal/store"
)

// The kinds of file that hold conversations, and that an erasure does not reach.
const (
	backupCopy = "backup"
	// partCopy is a backup that is being written, or was when it was killed.
	partCopy = "part"
	// migrationCopy is a database as it was before a migration.
	migrationCopy = "migration"
)

const (
	partPrefix    = ".backup-"
	scratchPrefix = "archive-"
	// Migrated is what the SQLite file is called once PostgreSQL has taken over.
	Migrated = Database + ".migrated"
	// keepMigrationFor is how long a copy from before a migration stays.
	keepMigrationFor = 30 * 24 * time.Hour
)

func copyAt(kind, path string) store.SetCopyParams {
	return store.SetCopyParams{Kind: kind, Path: store.Text(path), MadeAt: store.Now()}
}

// markInUse keeps Sweep from a file or folder until it is closed, or its process ends.
func markInUse(f *os.File) error { return syscall.Flock(int(f.Fd()), syscall.LOCK_SH) }

// scratch is a folder in the data folder that is in use.
type scratch struct{ *os.File }

func newScratch(dataDir string) (scratch, error) {
	dir, err := os.MkdirTemp(dataDir, scratchPrefix)
	if err != nil {
		return scratch{}, err
	}
	f, err := os.Open(dir)
	if err != nil {
		return scratch{}, err
	}
	if err := markInUse(f); err != nil {
		f.Close()
		return scratch{}, err
	}
	return scratch{f}, nil
}

func (s scratch) remove() {
	os.RemoveAll(s.Name())
	s.Close()
}

// dropPart removes an unfinished backup, and the record of it. After a failure, Sweep does.
func (p Place) dropPart(ctx context.Context, path string) {
	if err := os.Remove(path); err == nil || errors.Is(err, fs.ErrNotExist) {
		_ = p.forgetCopy(ctx, "", store.Text(path))
	}
}

func (p Place) forgetCopy(ctx context.Context, node, path string) error {
	return p.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.DeleteCopy(ctx, node, path) })
}

var errInUse = errors.New("it is in use")

func removeUnused(path string) error {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return errInUse
	}
	return os.RemoveAll(path)
}

func glob(dir string, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are sound
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// leftovers are what a backup, a restore or a migration has in the data folder while it runs.
func (p Place) leftovers() []string {
	return glob(p.Dir, scratchPrefix+"[0-9]*", partPrefix+"[0-9]*", "backups/part")
}

// Sweep removes what a backup, a restore or a migration left when it was killed.
func (p Place) Sweep(ctx context.Context) error {
	copies, err := p.Store.ListCopies(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, c := range copies {
		// The row may have come from a backup, so it cannot name just any file.
		if c.Kind != partCopy || !strings.HasPrefix(filepath.Base(c.Path), partPrefix) {
			continue
		}
		// The record of one that is not to be seen stays, since it may be on another machine.
		if removeUnused(c.Path) == nil {
			errs = append(errs, p.forgetCopy(ctx, c.Node, c.Path))
		}
	}
	for _, path := range p.leftovers() {
		if err := removeUnused(path); !errors.Is(err, errInUse) && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Tend is the upkeep of a node's data folder.
func (p Place) Tend(ctx context.Context, node string) error {
	return errors.Join(p.Sweep(ctx), p.tendMigrations(ctx, node))
}

// tendMigrations removes this node's old copies from before migrations, and tells every node of the others.
func (p Place) tendMigrations(ctx context.Context, node string) error {
	var here []store.Copy
	for _, path := range glob(p.Dir, "backups/format-*.db", Migrated) {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		if time.Since(info.ModTime()) > keepMigrationFor && os.Remove(path) == nil {
			continue
		}
		madeAt := store.At(info.ModTime())
		here = append(here, store.Copy{Kind: migrationCopy, Node: node, Path: store.Text(path), MadeAt: madeAt})
	}
	recorded, err := p.Store.ListCopies(ctx)
	if err != nil {
		return err
	}
	recorded = slices.DeleteFunc(recorded, func(c store.Copy) bool { return c.Kind != migrationCopy || c.Node != node })
	if len(recorded)+len(here) == 0 {
		return nil
	}
	return p.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, c := range recorded {
			if err := tx.DeleteCopy(ctx, c.Node, c.Path); err != nil {
				return err
			}
		}
		for _, c := range here {
			if err := tx.SetCopy(ctx, store.SetCopyParams(c)); err != nil {
				return err
			}
		}
		return nil
	})
}

// namedBackups is how many backups Holding names one by one.
const namedBackups = 5

// Holding describes the copies that may hold a conversation which began at the given time. node is this one.
func (p Place) Holding(ctx context.Context, node string, began time.Time) (all []string, _ error) {
	copies, err := p.Store.ListCopies(ctx)
	if err != nil {
		return nil, err
	}
	var backups int
	unfinished := p.leftovers()
	for _, c := range copies {
		day := c.MadeAt.UTC().Format(time.DateOnly)
		if c.Kind == backupCopy && c.Path != "" {
			// These may be left from a backup of which there is no record.
			unfinished = append(unfinished, glob(filepath.Dir(c.Path), partPrefix+"[0-9]*")...)
		}
		switch {
		case c.Kind == partCopy:
			unfinished = append(unfinished, c.Path)
		case c.MadeAt.Before(began.Truncate(time.Second)):
		case c.Kind == migrationCopy:
			where := c.Path
			if c.Node != node {
				where += " on node " + c.Node
			}
			until := c.MadeAt.Add(keepMigrationFor).UTC().Format(time.DateOnly)
			all = append(all, fmt.Sprintf("%s, the database from before a migration, which is deleted on %s", where, until))
		case c.Path == "":
			all = append(all, "the backups that were taken up to "+day)
		default:
			backups++
			if backups <= namedBackups {
				all = append(all, fmt.Sprintf("%s, the backup of %s", c.Path, day))
			}
		}
	}
	if backups > namedBackups {
		since := began.UTC().Format(time.DateOnly)
		all = append(all, fmt.Sprintf("%d earlier backup(s), taken since %s", backups-namedBackups, since))
	}
	slices.Sort(unfinished)
	for _, path := range slices.Compact(unfinished) {
		all = append(all, path+", from a backup that is under way or was cut off, if it is still there")
	}
	return all, nil
}
