package store

import (
	"context"
	"database/sql"

	"github.com/pressly/goose/v3"
)

// dialect is the SQL that the two databases do not share.
type dialect struct {
	name goose.Dialect
	// migrations are by their numbers, among those in the folder.
	migrations map[int64]string
	// scrub takes deleted rows out of the files.
	scrub string
	match string
}

var (
	sqlite = dialect{
		name: goose.DialectSQLite3, migrations: map[int64]string{5: sqliteAppendOnly, 7: sqliteSearch},
		scrub: "PRAGMA wal_checkpoint(TRUNCATE)", match: sqliteMatch,
	}
	postgres = dialect{name: goose.DialectPostgres, migrations: map[int64]string{5: postgresAppendOnly, 7: postgresSearch}, match: postgresMatch}
)

func (d dialect) ownMigrations() (all []*goose.Migration) {
	for version, statements := range d.migrations {
		all = append(all, goose.NewGoMigration(version, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, statements)
			return err
		}}, nil))
	}
	return all
}
