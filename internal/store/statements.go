package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"

	sqlitedriver "modernc.org/sqlite"
)

// maxStatements is more than Parley and River have queries.
const maxStatements = 1000

// openKeeping opens a pool whose connections keep their statements, as PostgreSQL's driver does by itself. SQLite takes
// longer to parse most queries than to run them.
func openKeeping(dsn string) (*sql.DB, error) {
	connector, err := sqlitedriver.NewConnector(dsn)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(keepingConnector{connector}), nil
}

type keepingConnector struct{ driver.Connector }

func (c keepingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &keepingConn{sqliteConn: conn.(sqliteConn), idle: map[string]statement{}}, nil
}

// sqliteConn and statement are what database/sql uses of the driver.
type (
	sqliteConn interface {
		driver.Conn
		driver.ConnBeginTx
		driver.ConnPrepareContext
		driver.ExecerContext
		driver.QueryerContext
		driver.Pinger
		driver.SessionResetter
		driver.Validator
	}
	statement interface {
		driver.Stmt
		driver.StmtExecContext
		driver.StmtQueryContext
	}
)

// keepingConn needs no lock, since database/sql makes one call at a time to a connection and its rows.
type keepingConn struct {
	sqliteConn
	// idle has the statements that are not running, by their text.
	idle map[string]statement
}

// worthKeeping picks the queries that sqlc wrote, for Parley or for River, since their number is fixed.
func worthKeeping(query string) bool { return strings.HasPrefix(query, "-- name:") }

func (c *keepingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if !worthKeeping(query) {
		return c.sqliteConn.ExecContext(ctx, query, args)
	}
	stmt, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	defer c.keep(query, stmt)
	return stmt.ExecContext(ctx, args)
}

func (c *keepingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if !worthKeeping(query) {
		return c.sqliteConn.QueryContext(ctx, query, args)
	}
	stmt, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := stmt.QueryContext(ctx, args)
	if err != nil {
		c.keep(query, stmt)
		return nil, err
	}
	return keepingRows{Rows: rows, done: func() { c.keep(query, stmt) }}, nil
}

// take returns a statement that nobody else is running.
func (c *keepingConn) take(ctx context.Context, query string) (statement, error) {
	if stmt, kept := c.idle[query]; kept {
		delete(c.idle, query)
		return stmt, nil
	}
	stmt, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.(statement), nil
}

func (c *keepingConn) keep(query string, stmt statement) {
	_, hasOne := c.idle[query]
	if hasOne || len(c.idle) >= maxStatements {
		// Closing only repeats the error of the statement's last run.
		_ = stmt.Close()
		return
	}
	c.idle[query] = stmt
}

func (c *keepingConn) Close() error {
	var failures []error
	for _, stmt := range c.idle {
		failures = append(failures, stmt.Close())
	}
	clear(c.idle)
	failures = append(failures, c.sqliteConn.Close())
	return errors.Join(failures...)
}

type keepingRows struct {
	driver.Rows
	done func()
}

func (r keepingRows) Close() error {
	defer r.done()
	return r.Rows.Close()
}
