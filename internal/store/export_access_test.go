package store

import (
	"database/sql"

	"github.com/pressly/goose/v3"
)

// MigratorFor lets a test bring a database to an earlier format, with the migrations that each dialect has of its own.
func MigratorFor(db *sql.DB, driver string) (*goose.Provider, error) {
	s := &Store{writer: db, dialect: sqlite}
	if driver == "pgx" {
		s.dialect = postgres
	}
	return s.migrator()
}
