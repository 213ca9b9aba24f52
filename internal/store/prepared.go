package store

import (
	"context"
	"database/sql"
	"strings"
	"sync"
)

// prepared keeps a pool's statements, since SQLite takes longer to parse most of them than to run them.
type prepared struct {
	*sql.DB
	// tx is nil outside a transaction.
	tx *sql.Tx
	// statements holds a nil *sql.Stmt for a query that is being prepared.
	statements *sync.Map
}

func prepare(db *sql.DB) prepared { return prepared{DB: db, statements: &sync.Map{}} }

// statement is nil the first time. Preparing needs a connection, and the only one may be this transaction's.
func (p prepared) statement(ctx context.Context, query string) *sql.Stmt {
	if !strings.HasPrefix(query, "-- name:") {
		return nil
	}
	found, known := p.statements.LoadOrStore(query, (*sql.Stmt)(nil))
	stmt := found.(*sql.Stmt)
	if !known {
		go func() {
			if stmt, err := p.Prepare(query); err == nil {
				p.statements.Store(query, stmt)
			}
		}()
	} else if stmt != nil && p.tx != nil {
		return p.tx.StmtContext(ctx, stmt)
	}
	return stmt
}

func (p prepared) plain() DBTX {
	if p.tx != nil {
		return p.tx
	}
	return p.DB
}

func (p prepared) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if stmt := p.statement(ctx, query); stmt != nil {
		return stmt.ExecContext(ctx, args...)
	}
	return p.plain().ExecContext(ctx, query, args...)
}

func (p prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if stmt := p.statement(ctx, query); stmt != nil {
		return stmt.QueryContext(ctx, args...)
	}
	return p.plain().QueryContext(ctx, query, args...)
}

func (p prepared) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	if stmt := p.statement(ctx, query); stmt != nil {
		return stmt.QueryRowContext(ctx, args...)
	}
	return p.plain().QueryRowContext(ctx, query, args...)
}
