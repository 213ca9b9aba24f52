package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"parley/internal/app/archive"
	"parley/internal/app/config"
	"parley/internal/store"
)

// Backup writes the installation to a new file, whether or not a server runs.
func Backup(ctx context.Context, cfg *config.Config, file string) (r archive.Report, _ error) {
	if _, err := os.Lstat(file); err == nil {
		return r, fmt.Errorf("%s exists; give another name", file)
	}
	db, err := store.Attach(ctx, sqlitePath(cfg), cfg.Database)
	if err != nil {
		return r, err
	}
	defer db.Close()
	blobs, err := openBlobStore(cfg.Snapshots)
	if err != nil {
		return r, err
	}
	if err := os.MkdirAll(cfg.DataDir, 0o700); err != nil {
		return r, err
	}
	place := archive.Place{Store: db, Dir: cfg.DataDir, Blobs: blobs}
	// The server may not see the folder in which an earlier backup was killed.
	if err := place.Sweep(ctx); err != nil {
		return r, err
	}
	return place.Backup(ctx, file)
}

// Restore fills a new installation from a backup. Two installations that share a snapshot store erase each other's
// objects, so a store that has been used is refused without takeOver.
func Restore(ctx context.Context, cfg *config.Config, file string, takeOver bool) (r archive.Report, _ error) {
	from, err := os.Open(file)
	if err != nil {
		return r, err
	}
	defer from.Close()
	return offline(ctx, cfg, func(p archive.Place) (r archive.Report, _ error) {
		if p.Blobs != nil && !takeOver {
			if used, _ := p.Blobs.List(ctx, nodesGroup); len(used) > 0 {
				return r, errors.New("an installation has used this `snapshots` store, and the two would erase each other's; " +
					"give another, or add --take-over if that one is gone for good")
			}
		}
		return p.Restore(ctx, from)
	})
}

// Migrate copies the data folder's SQLite database to the configured PostgreSQL, and its snapshots to the configured
// blob store.
func Migrate(ctx context.Context, cfg *config.Config) (r archive.Report, _ error) {
	if _, err := os.Stat(sqlitePath(cfg)); err != nil {
		return r, err
	}
	if cfg.Database == "" {
		return r, errors.New("set `database` to the PostgreSQL database that is to take over")
	}
	if err := checkSameKey(cfg); err != nil {
		return r, err
	}
	return offline(ctx, cfg, func(p archive.Place) (r archive.Report, _ error) {
		from, err := store.OpenSQLite(ctx, sqlitePath(cfg))
		if err != nil {
			return r, err
		}
		defer from.Close()
		node, err := nodeID(cfg.DataDir)
		if err != nil {
			return r, err
		}
		r, err = p.Adopt(ctx, from, cfg.DataDir)
		if err != nil {
			return r, err
		}
		if err := from.Close(); err != nil {
			return r, err
		}
		return r, retireSQLite(ctx, cfg, p, node)
	})
}

// checkSameKey refuses a `secret_key` other than the key that the data folder's logins are sealed with.
func checkSameKey(cfg *config.Config) error {
	path := filepath.Join(cfg.DataDir, keyFile)
	key, err := os.ReadFile(path)
	if err != nil || cfg.SecretKey == "" || cfg.SecretKey == strings.TrimSpace(string(key)) {
		return nil
	}
	const refusal = "logins are sealed with the key in %s; give that as `secret_key`, or remove the file to give them up"
	return fmt.Errorf(refusal, path)
}

// retireSQLite sets aside what has been copied out of the data folder.
func retireSQLite(ctx context.Context, cfg *config.Config, p archive.Place, node string) error {
	if err := os.Rename(sqlitePath(cfg), filepath.Join(cfg.DataDir, archive.Migrated)); err != nil {
		return err
	}
	if err := p.Tend(ctx, node); err != nil {
		return err
	}
	if p.Blobs == nil {
		return nil
	}
	// Another node that erases a conversation could not reach the snapshots in this folder.
	return os.RemoveAll(filepath.Join(cfg.DataDir, "snapshots"))
}

// offline works on an installation while it keeps any server out of the data folder.
func offline(
	ctx context.Context, cfg *config.Config, do func(archive.Place) (archive.Report, error),
) (r archive.Report, _ error) {
	lock, err := lockFolder(cfg.DataDir)
	if err != nil {
		return r, err
	}
	defer lock.Close()
	db, err := openStore(ctx, cfg)
	if err != nil {
		return r, err
	}
	defer db.Close()
	blobs, err := openBlobStore(cfg.Snapshots)
	if err != nil {
		return r, err
	}
	return do(archive.Place{Store: db, Dir: cfg.DataDir, Blobs: blobs})
}

func (n *Node) tendCopies(ctx context.Context) error {
	return archive.Place{Store: n.Store, Dir: n.Launcher.Dir, Log: n.Log}.Tend(ctx, n.Member.ID)
}

// checkMigrated keeps a server on an empty PostgreSQL from taking all the files in its data folder for leftovers.
func checkMigrated(ctx context.Context, db *store.Store, dir string) error {
	path := filepath.Join(dir, archive.Database)
	if _, absent := os.Stat(path); absent != nil || !db.Shared() {
		return nil
	}
	if used, err := db.AnyConversation(ctx); used || err != nil {
		return err
	}
	return fmt.Errorf("`database` is empty, and %s is the one that was in use; "+
		"run `parley migrate`, or set another `data_dir` to start afresh", path)
}
