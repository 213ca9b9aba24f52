package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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
	// Migrated is what the SQLite file is called once PostgreSQL has taken over.
	Migrated = Database + ".migrated"
	// keepMigrationFor is how long a copy from before a migration stays once Tend has first seen it.
	keepMigrationFor = 30 * 24 * time.Hour
)

func copyAt(kind, path string) store.SetCopyParams {
	return store.SetCopyParams{Kind: kind, Path: store.Text(path), MadeAt: store.Now()}
}

// Tend is the upkeep of a node's data folder.
func (p Place) Tend(ctx context.Context, node string) error {
	// A leftover that cannot be removed must not keep an old database on the disk.
	sweepErr := p.Sweep(ctx)
	tendErr := p.tendMigrations(ctx, node)
	return errors.Join(sweepErr, tendErr)
}

// tendMigrations removes this node's old copies from before migrations, and tells every node of the others.
func (p Place) tendMigrations(ctx context.Context, node string) error {
	copies, err := p.Store.ListCopies(ctx)
	if err != nil {
		return err
	}
	unmatched := map[string]store.Copy{}
	for _, c := range copies {
		if c.Kind == migrationCopy && c.Node == node {
			unmatched[c.Path] = c
		}
	}
	for _, path := range withoutBackups(p.migrationCopies(), copies) {
		recorded, known := unmatched[store.Text(path)]
		if known && time.Since(recorded.MadeAt.Time) > keepMigrationFor && os.Remove(path) == nil {
			continue
		}
		delete(unmatched, store.Text(path))
		if known {
			continue
		}
		if err := p.recordMigration(ctx, node, path); err != nil {
			return err
		}
	}
	for path := range unmatched {
		if err := p.forgetCopy(ctx, node, path); err != nil {
			return err
		}
	}
	return nil
}

// migrationCopies lists the databases from before migrations that are in the data folder.
func (p Place) migrationCopies() []string {
	var paths []string
	for _, pattern := range []string{"backups/format-*.db", Migrated} {
		names, _ := fs.Glob(os.DirFS(p.Dir), pattern) // the patterns are sound
		for _, name := range names {
			paths = append(paths, filepath.Join(p.Dir, name))
		}
	}
	return paths
}

// recordMigration begins a copy's time. The file's own age does not count, since its owner has had no warning.
func (p Place) recordMigration(ctx context.Context, node, path string) error {
	seen := copyAt(migrationCopy, path)
	seen.Node = node
	err := p.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.SetCopy(ctx, seen) })
	if err == nil && p.Log != nil {
		p.Log.Info("a database from before a migration will be deleted; move it to keep it",
			"path", path, "on", deletionDay(seen.MadeAt))
	}
	return err
}

func deletionDay(seen store.Time) string {
	return seen.Add(keepMigrationFor).UTC().Format(time.DateOnly)
}

// namedBackups is how many backups Holding names one by one.
const namedBackups = 5

// Holding describes the copies that may hold a conversation which began at the given time. node is this node.
func (p Place) Holding(ctx context.Context, node string, began time.Time) (all []string, _ error) {
	copies, err := p.Store.ListCopies(ctx)
	if err != nil {
		return nil, err
	}
	var backups int
	unfinished := p.leftovers(copies)
	for _, c := range copies {
		day := c.MadeAt.UTC().Format(time.DateOnly)
		if c.Kind == backupCopy && c.Path != "" {
			// These may be left from a backup of which there is no record.
			unfinished = append(unfinished, withoutBackups(partsIn(filepath.Dir(c.Path)), copies)...)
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
			until := deletionDay(c.MadeAt)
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
