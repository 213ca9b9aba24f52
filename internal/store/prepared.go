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
	// wanted has the queries that a transaction has lacked a statement for. They are prepared later, because
	// preparing needs a connection, and the transaction has the only one.
	wanted chan string
}

func prepare(db *sql.DB) prepared {
	return prepared{DB: db, statements: &sync.Map{}, wanted: make(chan string, 16)}
}

func (p prepared) in(tx *sql.Tx) prepared {
	p.tx = tx
	return p
}

// statement returns nil for a query that is to run unprepared.
func (p prepared) statement(ctx context.Context, query string) *sql.Stmt {
	if found, known := p.statements.Load(query); known {
		stmt := found.(*sql.Stmt)
		if p.tx != nil {
			return p.tx.StmtContext(ctx, stmt)
		}
		return stmt
	}
	// Only sqlc's queries are kept, since their number is fixed.
	if !strings.HasPrefix(query, "-- name:") {
		return nil
	}
	if p.tx != nil {
		select {
		case p.wanted <- query:
		default:
		}
		return nil
	}
	stmt, err := p.PrepareContext(ctx, query)
	if err != nil {
		return nil
	}
	p.statements.Store(query, stmt)
	return stmt
}

// catchUp prepares the queries that are wanted.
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
