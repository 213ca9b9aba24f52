package store

import (
	"context"
	"database/sql"
	"errors"
)

// strictTx refuses every statement after the first one that fails, as PostgreSQL does by itself. SQLite may end the
// transaction on such a failure, and each later statement would then commit alone.
type strictTx struct {
	DBTX
	failure error
	// rows is the last query's result, which can still fail while it is being read.
	rows *sql.Rows
}

// err is the first failure of a statement.
func (s *strictTx) err() error {
	if s.failure == nil && s.rows != nil {
		s.failure = s.rows.Err()
	}
	return s.failure
}

// outcome is what a transaction ends with, given what its function returned. A failure counts even if the function
// passed over it.
func (s *strictTx) outcome(returned error) error {
	if s.err() != nil && (returned == nil || errors.Is(returned, context.Canceled)) {
		return s.err()
	}
	return returned
}

func (s *strictTx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if err := s.err(); err != nil {
		return nil, err
	}
	result, err := s.DBTX.ExecContext(ctx, query, args...)
	s.failure = err
	return result, err
}

func (s *strictTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := s.err(); err != nil {
		return nil, err
	}
	s.rows, s.failure = s.DBTX.QueryContext(ctx, query, args...)
	return s.rows, s.failure
}

func (s *strictTx) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	if s.err() != nil {
		// Only database/sql can make a failed Row. It makes one, and runs nothing, for a cancelled context.
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		return s.DBTX.QueryRowContext(cancelled, query, args...)
	}
	row := s.DBTX.QueryRowContext(ctx, query, args...)
	s.failure = row.Err()
	return row
}
