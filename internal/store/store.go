// Package store keeps Parley's state in SQLite or PostgreSQL, with one set of SQL for both.
// The files that end in .gen.go are made from queries/ and migrations/ by `make generate`.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/riverqueue/river/riverdriver"
)

// Store is an open database. Its embedded queries are for reading; changes go through Write.
type Store struct {
	*Queries
	// Jobs is the same database as River sees it.
	Jobs riverdriver.Driver[*sql.Tx]

	writer   *sql.DB
	dialect  dialect
	closers  []func() error
	watchers watchers
}

// Tx is a transaction that writes.
type Tx struct {
	*Queries
	after []func()
}

// After runs f once the transaction has committed. f must not block.
func (tx *Tx) After(f func()) { tx.after = append(tx.after, f) }

// Write runs f in a transaction. Nothing slow belongs in f, since SQLite has one writer.
// It outlasts ctx, so that a caller that is being cancelled can still record as much.
func (s *Store) Write(ctx context.Context, f func(context.Context, *Tx) error) error {
	ctx = context.WithoutCancel(ctx)
	raw, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("begin transaction: %w", err)
	}
	defer func() { _ = raw.Rollback() }()

	tx := &Tx{Queries: New(raw)}
	if err := f(ctx, tx); err != nil {
		return err
	}
	if err := raw.Commit(); err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	for _, f := range tx.after {
		f()
	}
	return nil
}

// Scrub takes deleted rows out of the database's files, where the database lets it.
func (s *Store) Scrub(ctx context.Context) (err error) {
	if s.dialect.scrub != "" {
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
