package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// ErrOccupied means that a database has an installation in it.
var ErrOccupied = errors.New(
	"the database has conversations, rooms, accounts or logins already, or a server is using it")

const occupiedQuery = `SELECT EXISTS (SELECT 1 FROM conversations) OR EXISTS (SELECT 1 FROM rooms)
	OR EXISTS (SELECT 1 FROM accounts) OR EXISTS (SELECT 1 FROM logins)
	OR EXISTS (SELECT 1 FROM nodes WHERE $1 AND expires_at > $2)`

// CheckEmpty fails with ErrOccupied unless the database has no more than a first start leaves.
func (s *Store) CheckEmpty(ctx context.Context) error {
	var occupied bool
	if err := s.db.QueryRowContext(ctx, occupiedQuery, s.Shared(), Now()).Scan(&occupied); err != nil {
		return err
	}
	if occupied {
		return ErrOccupied
	}
	return nil
}

// Dump writes the database, as it is at one moment and in its own format, to a new SQLite file.
func (s *Store) Dump(ctx context.Context, path string) (err error) {
	source, err := s.migrator()
	if err != nil {
		return err
	}
	format, err := source.GetDBVersion(ctx)
	if err != nil {
		return err
	}

	to, err := connectSQLite(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	target, err := to.migrator()
	if err != nil {
		return err
	}
	if _, err := target.UpTo(ctx, format); err != nil {
		return err
	}
	_, err = s.CopyTo(ctx, to)
	return err
}

// CopyTo copies every row in one transaction, and counts the rows.
// The two databases have the same format, and at least one of them is SQLite.
func (s *Store) CopyTo(ctx context.Context, to *Store) (rows int64, _ error) {
	sqliteSide := s
	readOptions := &sql.TxOptions{ReadOnly: true}
	if s.Shared() {
		sqliteSide = to
		readOptions.Isolation = sql.LevelRepeatableRead
	}
	tables, err := sqliteSide.tables(ctx)
	if err != nil {
		return 0, err
	}
	reading, err := s.beginLong(ctx, s.reader, readOptions)
	if err != nil {
		return 0, err
	}
	defer reading.Rollback()
	writing, err := to.beginLong(ctx, to.writer, nil)
	if err != nil {
		return 0, err
	}
	defer writing.Rollback()

	for _, t := range tables {
		copied, err := t.copy(ctx, reading, writing)
		if err != nil {
			return 0, fmt.Errorf("copy %s: %w", t.name, err)
		}
		rows += copied
	}
	return rows, writing.Commit()
}

// beginLong begins a transaction that PostgreSQL does not end for being idle.
func (s *Store) beginLong(ctx context.Context, pool *sql.DB, options *sql.TxOptions) (*sql.Tx, error) {
	tx, err := pool.BeginTx(ctx, options)
	if err != nil || !s.Shared() {
		return tx, err
	}
	if _, err := tx.ExecContext(ctx, "SET LOCAL idle_in_transaction_session_timeout = 0"); err != nil {
		_ = tx.Rollback()
		return nil, err
	}
	return tx, nil
}

type table struct {
	name           string
	columns, types []string
}

const lastingTablesQuery = `SELECT t.name, group_concat(c.name), group_concat(c.type)
	FROM sqlite_master t, pragma_table_info(t.name) c
	WHERE t.type = 'table' AND t.name NOT IN ('nodes', 'holds', 'downloads') AND (t.name, c.name) <> ('passages', 'n')
		AND t.name NOT GLOB 'sqlite_*' AND t.name NOT GLOB 'goose_*'
		AND t.name NOT GLOB 'river_*' AND t.name NOT GLOB 'words*'
	GROUP BY t.rowid ORDER BY t.rowid`

// tables lists the tables whose rows are to last, each after the tables that it refers to. It works only on SQLite.
func (s *Store) tables(ctx context.Context) (all []table, _ error) {
	rows, err := s.db.QueryContext(ctx, lastingTablesQuery)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var name, columns, types string
		if err := rows.Scan(&name, &columns, &types); err != nil {
			return nil, err
		}
		all = append(all, table{name: name, columns: strings.Split(columns, ","), types: strings.Split(types, ",")})
	}
	return all, rows.Err()
}

// copyBatch is how many rows one statement inserts.
const copyBatch = 40

func (t table) copy(ctx context.Context, from, to *sql.Tx) (copied int64, _ error) {
	// The rows that a first start left are replaced, except in the audit log.
	if t.name != "audit" {
		if _, err := to.ExecContext(ctx, `DELETE FROM `+t.name); err != nil {
			return 0, err
		}
	}
	columns := `"` + strings.Join(t.columns, `", "`) + `"`
	query := `SELECT ` + columns + ` FROM ` + t.name
	if t.name == "passages" {
		// The target numbers the passages again, and search results come in that order.
		query += " ORDER BY n"
	}
	rows, err := from.QueryContext(ctx, query)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for {
		tuples, values, err := t.readBatch(rows)
		if err != nil || len(tuples) == 0 {
			return copied, err
		}
		insert := `INSERT INTO ` + t.name + ` (` + columns + `) VALUES ` + strings.Join(tuples, ",")
		if _, err := to.ExecContext(ctx, insert, values...); err != nil {
			return copied, err
		}
		copied += int64(len(tuples))
	}
}

// readBatch reads up to copyBatch rows. It returns a tuple of placeholders for each row, and the values for them all.
func (t table) readBatch(rows *sql.Rows) (tuples []string, values []any, _ error) {
	for len(tuples) < copyBatch && rows.Next() {
		rowStart := len(values)
		var placeholders []string
		for _, kind := range t.types {
			values = append(values, cell(kind))
			placeholders = append(placeholders, "$"+strconv.Itoa(len(values)))
		}
		if err := rows.Scan(values[rowStart:]...); err != nil {
			return nil, nil, err
		}
		tuples = append(tuples, "("+strings.Join(placeholders, ",")+")")
	}
	return tuples, values, rows.Err()
}

func cell(kind string) sql.Scanner {
	switch kind {
	case "BOOLEAN":
		return &sql.NullBool{}
	case "TEXT":
		return &textCell{}
	}
	return &sql.NullInt64{}
}

// textCell mends the bytes that SQLite keeps and PostgreSQL refuses.
type textCell struct{ sql.NullString }

func (c textCell) Value() (driver.Value, error) {
	c.String = Text(c.String)
	return c.NullString.Value()
}
