package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
)

// OpenSQLite opens or creates a database file and brings it up to date.
// The caller sees to it that no other server uses the file.
func OpenSQLite(ctx context.Context, path string) (*Store, error) {
	s, err := connectSQLite(path)
	if err != nil {
		return nil, err
	}
	if err := s.migrate(ctx, filepath.Dir(path)); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), s.Close())
	}
	return s, nil
}

// Attach opens the PostgreSQL database if there is a URL, and else the file.
// It changes nothing, so a server may be using the database.
func Attach(ctx context.Context, path, databaseURL string) (*Store, error) {
	s, err := connect(path, databaseURL)
	if err != nil {
		return nil, err
	}
	if err := s.checkUpToDate(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// connect reaches a database that exists.
func connect(path, databaseURL string) (*Store, error) {
	if databaseURL != "" {
		return connectPostgres(databaseURL, 0)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	return connectSQLite(path)
}

const (
	writerOptions = "_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)" +
		"&_pragma=secure_delete(ON)&_pragma=temp_store(MEMORY)"
	// A reader's cache is dropped at each write, so a large cache would only take memory.
	readerOptions = "_pragma=query_only(1)&_pragma=cache_size(-256)"
)

func connectSQLite(path string) (*Store, error) {
	open := func(options string) (*sql.DB, error) {
		dsn := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(10000)&" + options}
		return openKeeping(dsn.String())
	}
	writer, err := open(writerOptions)
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(1)
	reader, err := open(readerOptions)
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	reader.SetMaxOpenConns(4)
	// They all stay open, so that a message on a quiet server finds its statements parsed.
	reader.SetMaxIdleConns(4)

	s := &Store{
		Queries: New(reader),
		reader:  reader,
		writer:  writer,
		dialect: sqlite,
		closers: []func() error{reader.Close, writer.Close},
		batcher: newBatcher(),
	}
	if err := s.setUpJobs(riversqlite.New(writer)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// OpenPostgres connects to a database and brings it up to date.
// The database ends a transaction that is idle for idleFor.
func OpenPostgres(ctx context.Context, databaseURL, dataDir string, idleFor time.Duration) (*Store, error) {
	s, err := connectPostgres(databaseURL, idleFor)
	if err != nil {
		return nil, err
	}
	if err := s.migrateAlone(ctx, dataDir); err != nil {
		return nil, errors.Join(fmt.Errorf("open PostgreSQL database: %w", err), s.Close())
	}
	return s, nil
}

func connectPostgres(databaseURL string, idleFor time.Duration) (*Store, error) {
	cfg, err := pgx.ParseConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	cfg.RuntimeParams["idle_in_transaction_session_timeout"] = fmt.Sprint(idleFor.Milliseconds())
	cfg.ConnectTimeout = cmp.Or(cfg.ConnectTimeout, 10*time.Second)
	db := stdlib.OpenDB(*cfg)
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)
	urgent := stdlib.OpenDB(*cfg)
	urgent.SetMaxOpenConns(1)
	s := &Store{
		Queries:  New(db),
		reader:   db,
		writer:   db,
		urgent:   urgent,
		dialect:  postgres,
		notifier: &notifier{config: cfg, self: rand.Text(), out: make(chan string, 4096)},
	}
	var sender sync.WaitGroup
	sending, stop := context.WithCancel(context.Background())
	sender.Go(func() { s.sendNotifications(sending) })
	stopSending := func() error {
		stop()
		sender.Wait()
		return nil
	}
	s.closers = []func() error{stopSending, db.Close, urgent.Close}
	if err := s.setUpJobs(riverdatabasesql.New(db)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}
