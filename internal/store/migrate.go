package store

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrateAlone waits for any other node that is migrating. A server of format 2 holds the same lock while it runs.
func (s *Store) migrateAlone(ctx context.Context, dataDir string) error {
	const key = 0x7061726c6579 // "parley"
	conn, err := pgx.ConnectConfig(ctx, s.doorbell.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, fmt.Sprintf("SET lock_timeout = '1min'; SELECT pg_advisory_lock(%d)", key)); err != nil {
		return fmt.Errorf("another server is migrating it, or is too old to share it: %w", err)
	}
	return s.migrate(ctx, dataDir)
}

func (s *Store) migrator() (*goose.Provider, error) {
	files, _ := fs.Sub(migrations, "migrations") // the name is sound
	return goose.NewProvider(s.dialect.name, s.writer, files, goose.WithGoMigrations(s.dialect.ownMigrations()...))
}

// formats refuses a database that is newer than this program.
func (s *Store) formats(ctx context.Context) (ours *goose.Provider, current, newest int64, err error) {
	if ours, err = s.migrator(); err == nil {
		current, newest, err = ours.GetVersions(ctx)
	}
	if err == nil && current > newest {
		err = fmt.Errorf("a newer Parley wrote it (format %d, and this one knows %d); upgrade Parley", current, newest)
	}
	return ours, current, newest, err
}

// migrate first leaves a copy of an older format in the data folder.
func (s *Store) migrate(ctx context.Context, dataDir string) error {
	ours, current, newest, err := s.formats(ctx)
	if err != nil {
		return err
	}
	if 0 < current && current < newest {
		if err := s.keepCopy(ctx, filepath.Join(dataDir, "backups", fmt.Sprintf("format-%d.db", current))); err != nil {
			return fmt.Errorf("back it up before its migration: %w", err)
		}
	}
	if _, err := ours.Up(ctx); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	rivers, err := rivermigrate.New(s.Jobs, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := rivers.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("migrate jobs: %w", err)
	}
	return nil
}

func (s *Store) keepCopy(ctx context.Context, path string) error {
	part := filepath.Join(filepath.Dir(path), "part")
	defer os.RemoveAll(part)
	if err := cmp.Or(os.RemoveAll(part), os.MkdirAll(part, 0o700), s.Dump(ctx, part+"/db")); err != nil {
		return err
	}
	return os.Rename(part+"/db", path)
}
