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
var ErrOccupied = errors.New("the database has conversations, rooms, accounts or logins already, or a server is using it")

// Vacant fails with ErrOccupied unless the database has no more than a first start leaves.
func (s *Store) Vacant(ctx context.Context) error {
	var occupied bool
	err := s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM conversations) OR EXISTS (SELECT 1 FROM rooms) OR EXISTS (SELECT 1 FROM accounts)
		OR EXISTS (SELECT 1 FROM logins) OR EXISTS (SELECT 1 FROM nodes WHERE $1 AND expires_at > $2)`, s.Shared(), Now()).Scan(&occupied)
	if occupied {
		return ErrOccupied
	}
	return err
}

// Dump writes the database, as it is at one moment and in its own format, to a new SQLite file.
func (s *Store) Dump(ctx context.Context, path string) error {
	provider, err := s.migrator()
	if err != nil {
		return err
	}
	format, err := provider.GetDBVersion(ctx)
	if err != nil {
		return err
	}
	to, err := connectSQLite(path)
	if err != nil {
		return err
	}
	if provider, err = to.migrator(); err == nil {
		_, err = provider.UpTo(ctx, format)
	}
	if err == nil {
		_, err = s.CopyTo(ctx, to)
	}
	return errors.Join(err, to.Close())
}

// CopyTo copies every row in one transaction, and counts them. Both have one format, and at least one is SQLite.
func (s *Store) CopyTo(ctx context.Context, to *Store) (rows int64, _ error) {
	schema, options := s, &sql.TxOptions{ReadOnly: true}
	if s.Shared() {
		schema, options.Isolation = to, sql.LevelRepeatableRead
	}
	tables, err := schema.tables(ctx)
	if err != nil {
		return 0, err
	}
	reading, err := s.reader.BeginTx(ctx, options)
	if err != nil {
		return 0, err
	}
	defer func() { _ = reading.Rollback() }()
	writing, err := to.writer.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = writing.Rollback() }()
	for side, tx := range map[*Store]*sql.Tx{s: reading, to: writing} {
		if side.Shared() && err == nil {
			_, err = tx.ExecContext(ctx, "SET LOCAL idle_in_transaction_session_timeout = 0")
		}
	}
	for _, t := range tables {
		if err != nil {
			break
		}
		var n int64
		if n, err = t.copy(ctx, reading, writing); err != nil {
			err = fmt.Errorf("copy %s: %w", t.name, err)
		}
		rows += n
	}
	if err != nil {
		return 0, err
	}
	return rows, writing.Commit()
}

type table struct {
	name           string
	columns, types []string
}

// tables lists those that hold what is to last, each after the ones that it refers to. It is for SQLite.
func (s *Store) tables(ctx context.Context) (all []table, _ error) {
	rows, err := s.db.QueryContext(ctx, `SELECT t.name, group_concat(c.name), group_concat(c.type) FROM sqlite_master t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name NOT IN ('nodes', 'holds', 'downloads') AND (t.name, c.name) <> ('passages', 'n')
		AND t.name NOT GLOB 'sqlite_*' AND t.name NOT GLOB 'goose_*' AND t.name NOT GLOB 'river_*' AND t.name NOT GLOB 'words*' GROUP BY t.rowid ORDER BY t.rowid`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var name, columns, types string
		if err := rows.Scan(&name, &columns, &types); err != nil {
			return nil, err
		}
		all = append(all, table{name, strings.Split(columns, ","), strings.Split(types, ",")})
	}
	return all, rows.Err()
}

// copyBatch is how many rows one statement inserts.
const copyBatch = 40

func (t table) copy(ctx context.Context, from, to *sql.Tx) (n int64, _ error) {
	// What a first start left gives way, but for its part of the audit log.
	if t.name != "audit" {
		if _, err := to.ExecContext(ctx, `DELETE FROM `+t.name); err != nil {
			return 0, err
		}
	}
	columns := `"` + strings.Join(t.columns, `", "`) + `"`
	rows, err := from.QueryContext(ctx, `SELECT `+columns+` FROM `+t.name+map[string]string{"passages": " ORDER BY n"}[t.name])
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for {
		var values []any
		var tuples []string
		for ; len(tuples) < copyBatch && rows.Next(); n++ {
			var places []string
			for _, kind := range t.types {
				values = append(values, cell(kind))
				places = append(places, "$"+strconv.Itoa(len(values)))
			}
			if err := rows.Scan(values[len(values)-len(places):]...); err != nil {
				return n, err
			}
			tuples = append(tuples, "("+strings.Join(places, ",")+")")
		}
		if len(tuples) == 0 {
			return n, rows.Err()
		}
		if _, err := to.ExecContext(ctx, `INSERT INTO `+t.name+` (`+columns+`) VALUES `+strings.Join(tuples, ","), values...); err != nil {
			return n, err
		}
	}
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
