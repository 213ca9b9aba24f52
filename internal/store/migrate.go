package store

import (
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

// migrateAlone waits for any other node that is migrating.
func (s *Store) migrateAlone(ctx context.Context, dataDir string) error {
	const key = 0x7061726c6579 // "parley"
	conn, err := pgx.ConnectConfig(ctx, s.notifier.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	lock := fmt.Sprintf("SET lock_timeout = '1min'; SELECT pg_advisory_lock(%d)", key)
	if _, err := conn.Exec(ctx, lock); err != nil {
		return fmt.Errorf("another server is migrating it: %w", err)
	}
	return s.migrate(ctx, dataDir)
}

// refuseOlderNodes keeps two versions from sharing a database, where each would take the other's work.
func (s *Store) refuseOlderNodes(ctx context.Context) error {
	if !s.Shared() {
		return nil
	}
	const query = `SELECT count(*) FROM nodes WHERE expires_at > extract(epoch FROM clock_timestamp()) * 1000000`
	var alive int
	if err := s.writer.QueryRowContext(ctx, query).Scan(&alive); err != nil {
		return err
	}
	if alive > 0 {
		const refusal = "it must be migrated, but an older Parley still uses it; stop every node first " +
			"(%d running, and one that was killed counts until its `lease` is over)"
		return fmt.Errorf(refusal, alive)
	}
	return nil
}

func (s *Store) migrator() (*goose.Provider, error) {
	files, _ := fs.Sub(migrations, "migrations") // the name is sound
	inGo := append(s.dialect.ownMigrations(), barRemovedPeople())
	return goose.NewProvider(s.dialect.name, s.writer, files, goose.WithGoMigrations(inGo...))
}

// migrate first leaves a copy of an older format in the data folder.
func (s *Store) migrate(ctx context.Context, dataDir string) error {
	current, newest, err := s.formats(ctx)
	if err != nil {
		return err
	}
	if firstReleased <= current && current < newest {
		if err := s.refuseOlderNodes(ctx); err != nil {
			return err
		}
		path := filepath.Join(dataDir, "backups", fmt.Sprintf("format-%d.db", current))
		if err := s.keepCopy(ctx, path); err != nil {
			return fmt.Errorf("back it up before its migration: %w", err)
		}
	}
	ours, err := s.migrator()
	if err != nil {
		return err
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
	if current == 9 {
		// Format 9 gave all its periodic jobs one kind, which has no worker.
		_, err = s.writer.ExecContext(ctx, `DELETE FROM river_job WHERE kind = 'chore'`)
	}
	return err
}

// keepCopy writes the copy whole or not at all.
func (s *Store) keepCopy(ctx context.Context, path string) error {
	part := filepath.Join(filepath.Dir(path), "part")
	defer os.RemoveAll(part)
	if err := os.RemoveAll(part); err != nil {
		return err
	}
	if err := os.MkdirAll(part, 0o700); err != nil {
		return err
	}
	if err := s.Dump(ctx, part+"/db"); err != nil {
		return err
	}
	return os.Rename(part+"/db", path)
}
