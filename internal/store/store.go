// Package store keeps Parley's state in SQLite or PostgreSQL, with one set of SQL for both.
// The files that end in .gen.go are made from queries/ and migrations/ by `make generate`.
package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	sqlitedriver "modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// Store is an open database. Its embedded queries are for reading; changes go through Write.
type Store struct {
	*Queries
	// Jobs is the same database as River sees it.
	Jobs riverdriver.Driver[*sql.Tx]

	// Guard, unless it is nil, can refuse each write up to its commit.
	Guard func() error
	// MakeRoom, unless it is nil, is called when SQLite cannot write to its disk. It reports whether to try again.
	MakeRoom func() bool

	reader, writer *sql.DB
	dialect        dialect
	closers        []func() error
	watchers       watchers
	// jobAdder is a River client that runs no jobs.
	jobAdder    *river.Client[*sql.Tx]
	jobListener jobListener
	// batcher serves SQLite's writer.
	batcher *batcher
	// urgent is a pool for urgent writes. urgent and notifier are nil on SQLite.
	urgent   *sql.DB
	notifier *notifier
}

// Tx is a transaction that writes.
type Tx struct {
	*Queries
	store  *Store
	raw    *sql.Tx
	strict *strictTx
	after  []func()
}

// After runs f once the transaction has committed. f must not block.
func (tx *Tx) After(f func()) { tx.after = append(tx.after, f) }

// Write runs f in a transaction. Nothing slow belongs in f, since SQLite has one writer.
// It outlasts ctx, so that a caller that is being cancelled can still record as much.
// The first statement that fails fails the whole transaction. f runs again, as long as nothing can have been committed,
// after a deadlock or a lost connection on PostgreSQL, and once room has been made on SQLite's full disk.
func (s *Store) Write(ctx context.Context, f func(context.Context, *Tx) error) error {
	ctx = context.WithoutCancel(ctx)
	if !s.Shared() {
		return s.writeSQLite(ctx, f)
	}
	ctx, cancel := context.WithTimeout(ctx, writeFor)
	defer cancel()
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, time.Second/4) {
		uncommitted, err := s.write(ctx, f)
		if !uncommitted || !isTransient(err) || ctx.Err() != nil {
			return err
		}
		time.Sleep(wait)
	}
}

// maxRoomTries bounds how often one write is repeated on a disk that keeps filling up.
const maxRoomTries = 5

func (s *Store) writeSQLite(ctx context.Context, f func(context.Context, *Tx) error) error {
	_, err := s.write(ctx, f)
	for range maxRoomTries {
		if !lacksRoom(err) || s.MakeRoom == nil || !s.MakeRoom() {
			break
		}
		_, err = s.write(ctx, f)
	}
	return err
}

// lacksRoom recognises SQLite's errors for a full disk: one for its log, and one for the log's index.
func lacksRoom(err error) bool {
	failure, ok := errors.AsType[*sqlitedriver.Error](err)
	return ok && (failure.Code() == sqlitelib.SQLITE_FULL || failure.Code() == sqlitelib.SQLITE_IOERR_SHMSIZE)
}

type urgency struct{}

// Urgent marks a write that has a deadline. It does not queue behind the others. On PostgreSQL one connection
// serves all urgent writes, so they must never wait for a lock.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgency{}, true) }

func isUrgent(ctx context.Context) bool { return ctx.Value(urgency{}) != nil }

// writeFor bounds a write to a database that is out of reach.
const writeFor = 15 * time.Second

func (s *Store) write(ctx context.Context, f func(context.Context, *Tx) error) (uncommitted bool, err error) {
	if err := s.guard(); err != nil {
		return true, err
	}
	tx := &Tx{store: s}
	run := func(raw *sql.Tx) error {
		tx.raw = raw
		tx.strict = &strictTx{DBTX: raw}
		tx.Queries = New(tx.strict)
		if err := tx.strict.outcome(f(ctx, tx)); err != nil {
			return err
		}
		return s.guard()
	}
	if s.Shared() {
		uncommitted, err = s.writePostgres(ctx, run)
	} else {
		err = s.batcher.write(ctx, s.writer, run)
	}
	if err != nil {
		return uncommitted, err
	}
	for _, after := range tx.after {
		after()
	}
	return false, nil
}

// writePostgres runs f in a transaction of its own. uncommitted is true if the transaction surely did not commit.
func (s *Store) writePostgres(ctx context.Context, f func(*sql.Tx) error) (uncommitted bool, _ error) {
	pool := s.writer
	if isUrgent(ctx) {
		pool = s.urgent
	}
	raw, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return true, fmt.Errorf("begin transaction: %w", err)
	}
	defer func() { _ = raw.Rollback() }()
	if err := f(raw); err != nil {
		return true, err
	}
	if err := raw.Commit(); err != nil {
		return false, fmt.Errorf("commit: %w", err)
	}
	return false, nil
}

func (s *Store) guard() error {
	if s.Guard == nil {
		return nil
	}
	return s.Guard()
}

// isTransient recognises a deadlock, a server that is restarting, and a connection that is lost.
func isTransient(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code == "40P01" || strings.HasPrefix(refusal.Code, "57P")
	}
	_, cut := errors.AsType[*net.OpError](err)
	return cut || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF)
}

// Scrub takes deleted rows out of the database's files, where the database lets it.
func (s *Store) Scrub(ctx context.Context) error {
	if s.dialect.scrub == "" {
		return nil
	}
	_, err := s.writer.ExecContext(ctx, s.dialect.scrub)
	if lacksRoom(err) && s.MakeRoom != nil && s.MakeRoom() {
		_, err = s.writer.ExecContext(ctx, s.dialect.scrub)
	}
	return err
}

// Close closes the database.
func (s *Store) Close() error {
	var errs []error
	for _, closer := range s.closers {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

// NotFound reports whether err means that a query for one row found none.
func NotFound(err error) bool { return errors.Is(err, sql.ErrNoRows) }
