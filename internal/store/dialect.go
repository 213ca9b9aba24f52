package store

import (
	"context"
	"database/sql"

	"github.com/pressly/goose/v3"
)

// dialect is the SQL that the two databases do not share.
type dialect struct {
	name goose.Dialect
	// migrations are numbered among the files in migrations/.
	migrations map[int64]string
	// scrub takes deleted rows out of the database's files.
	scrub string
	// match is the part of a search query that follows FROM.
	match string
	// ownNumber lets an INSERT give a value to a column that numbers itself.
	ownNumber string
}

var (
	sqlite = dialect{
		name:       goose.DialectSQLite3,
		migrations: map[int64]string{5: sqliteAppendOnly, 7: sqliteSearch},
		scrub:      "PRAGMA wal_checkpoint(TRUNCATE)",
		match:      sqliteMatch,
	}
	postgres = dialect{
		name:       goose.DialectPostgres,
		migrations: map[int64]string{5: postgresAppendOnly, 7: postgresSearch},
		match:      postgresMatch,
		ownNumber:  "OVERRIDING SYSTEM VALUE",
	}
)

func (d dialect) ownMigrations() (all []*goose.Migration) {
	for version, statements := range d.migrations {
		up := func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, statements)
			return err
		}
		all = append(all, goose.NewGoMigration(version, &goose.GoFunc{RunTx: up}, nil))
	}
	return all
}
