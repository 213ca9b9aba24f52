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
	tx         *sql.Tx
	statements *sync.Map
	// wanted has the queries that a transaction has lacked. Preparing needs a connection, and it has the only one.
	wanted chan string
}

func prepare(db *sql.DB) prepared {
	return prepared{DB: db, statements: &sync.Map{}, wanted: make(chan string, 16)}
}

func (p prepared) in(tx *sql.Tx) prepared {
	p.tx = tx
	return p
}

// statement is nil for a query that is to run as it is.
func (p prepared) statement(ctx context.Context, query string) *sql.Stmt {
	switch found, known := p.statements.Load(query); {
	case known && p.tx != nil:
		return p.tx.StmtContext(ctx, found.(*sql.Stmt))
	case known:
		return found.(*sql.Stmt)
	case !strings.HasPrefix(query, "-- name:"):
	case p.tx != nil:
		select {
		case p.wanted <- query:
		default:
		}
	default:
		if stmt, err := p.PrepareContext(ctx, query); err == nil {
			p.statements.Store(query, stmt)
			return stmt
		}
	}
	return nil
}

// catchUp prepares those that are wanted.
func (p prepared) catchUp(ctx context.Context) {
	for {
		select {
		case query := <-p.wanted:
			p.statement(ctx, query)
		default:
			return
		}
	}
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
