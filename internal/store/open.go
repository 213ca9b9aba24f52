package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"sync"
	"time"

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

// OpenPostgres connects to a database and brings it up to date. The database ends a transaction that is idle for idleFor.
func OpenPostgres(ctx context.Context, databaseURL string, idleFor time.Duration) (*Store, error) {
	cfg, err := pgx.ParseConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	cfg.RuntimeParams["idle_in_transaction_session_timeout"] = fmt.Sprint(idleFor.Milliseconds())
	cfg.ConnectTimeout = cmp.Or(cfg.ConnectTimeout, 10*time.Second)
	db := stdlib.OpenDB(*cfg)
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)
	s := &Store{
		Queries: New(db), Jobs: riverdatabasesql.New(db), writer: db, dialect: postgres,
		doorbell: &doorbell{config: cfg, self: rand.Text(), out: make(chan string, 4096)},
	}
	var sender sync.WaitGroup
	sending, stop := context.WithCancel(context.Background())
	sender.Go(func() { s.send(sending) })
	s.closers = append(s.closers, func() error {
		stop()
		sender.Wait()
		return db.Close()
	})
	if err := s.migrateAlone(ctx, cfg); err != nil {
		return nil, errors.Join(fmt.Errorf("open PostgreSQL database: %w", err), s.Close())
	}
	return s, nil
}

// migrateAlone waits for any other node that is migrating. A server from before format 9 holds the same lock while it runs.
func (s *Store) migrateAlone(ctx context.Context, cfg *pgx.ConnConfig) error {
	const key = 0x7061726c6579 // "parley"
	conn, err := pgx.ConnectConfig(ctx, cfg)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, fmt.Sprintf("SET lock_timeout = '1min'; SELECT pg_advisory_lock(%d)", key)); err != nil {
		return fmt.Errorf("another server is migrating it, or is too old to share it: %w", err)
	}
	return s.migrate(ctx)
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
