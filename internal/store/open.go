package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite" // registers the driver
)

//go:embed migrations/*.sql
var migrations embed.FS

// OpenSQLite opens or creates a database file and brings it up to date.
// The caller sees to it that no other server uses the file.
func OpenSQLite(ctx context.Context, path string) (*Store, error) {
	open := func(options string) (*sql.DB, error) {
		dsn := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(10000)&" + options}
		return sql.Open("sqlite", dsn.String())
	}
	writer, err := open("_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_pragma=secure_delete(ON)")
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(1)
	// A reader's cache is dropped at each write, so a large one would only hold memory.
	reader, err := open("_pragma=query_only(1)&_pragma=cache_size(-256)")
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	reader.SetMaxOpenConns(4)
	reader.SetMaxIdleConns(4)

	s := &Store{Queries: New(reader), Jobs: riversqlite.New(writer), writer: writer, dialect: sqlite}
	s.closers = append(s.closers, reader.Close, writer.Close)
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), s.Close())
	}
	return s, nil
}

// OpenPostgres connects to a database and brings it up to date. It refuses one that another server is using.
func OpenPostgres(ctx context.Context, databaseURL string) (*Store, error) {
	cfg, err := pgx.ParseConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	cfg.RuntimeParams["idle_in_transaction_session_timeout"] = "10000"
	db := stdlib.OpenDB(*cfg)
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)

	s := &Store{Queries: New(db), Jobs: riverdatabasesql.New(db), writer: db, dialect: postgres}
	err = s.lockPostgres(ctx)
	s.closers = append(s.closers, db.Close)
	if err == nil {
		err = s.migrate(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open PostgreSQL database: %w", err), s.Close())
	}
	return s, nil
}

// lockPostgres holds an advisory lock until Close. It waits a moment for a dying server to let go.
func (s *Store) lockPostgres(ctx context.Context) error {
	const key = 0x7061726c6579 // "parley"
	conn, err := s.writer.Conn(ctx)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, conn.Close)
	if _, err := conn.ExecContext(ctx, "SET lock_timeout = '1s'"); err != nil {
		return err
	}
	if _, err := conn.ExecContext(ctx, "SELECT pg_advisory_lock($1)", key); err != nil {
		return fmt.Errorf("another Parley server is using it: %w", err)
	}
	return nil
}

func (s *Store) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	ours, err := goose.NewProvider(s.dialect.name, s.writer, files, goose.WithGoMigrations(s.dialect.ownMigrations()...))
	if err != nil {
		return err
	}
	current, newest, err := ours.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > newest {
		return fmt.Errorf("a newer Parley wrote it (format %d, and this one knows %d); upgrade Parley", current, newest)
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
