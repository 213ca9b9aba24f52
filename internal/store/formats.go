package store

import (
	"context"
	"fmt"

	"github.com/riverqueue/river/riverdriver"
)

// firstReleased is the oldest storage format that a release has had. The migrations up to it only build new databases.
const firstReleased = 9

// formats returns the database's format and the newest that this program knows.
// It refuses a database that this program cannot migrate.
func (s *Store) formats(ctx context.Context) (current, newest int64, _ error) {
	migrator, err := s.migrator()
	if err != nil {
		return 0, 0, err
	}
	current, newest, err = migrator.GetVersions(ctx)
	if err != nil {
		return 0, 0, err
	}
	if current > newest {
		const refusal = "a newer Parley wrote it (format %d, and this one knows %d); upgrade Parley"
		return 0, 0, fmt.Errorf(refusal, current, newest)
	}
	if err := s.checkReleased(ctx, current); err != nil {
		return 0, 0, err
	}
	return current, newest, nil
}

func (s *Store) checkUpToDate(ctx context.Context) error {
	current, newest, err := s.formats(ctx)
	if err != nil {
		return err
	}
	if current < newest {
		const refusal = "the database has format %d, and this Parley %d; start this one's server on it first"
		return fmt.Errorf(refusal, current, newest)
	}
	return nil
}

// RefuseUnreleased fails if the database has a format from before the first release. It changes nothing.
// Any other problem is left for the opening of the database to report.
func RefuseUnreleased(ctx context.Context, path, databaseURL string) error {
	s, err := connect(path, databaseURL)
	if err != nil {
		return nil
	}
	defer s.Close()
	var format int64
	if err := s.db.QueryRowContext(ctx, `SELECT MAX(version_id) FROM goose_db_version`).Scan(&format); err != nil {
		return nil
	}
	if err := s.checkReleased(ctx, format); err != nil {
		return fmt.Errorf("open the database: %w", err)
	}
	return nil
}

func (s *Store) checkReleased(ctx context.Context, format int64) error {
	if format >= firstReleased {
		return nil
	}
	// A new database has such a format too, while it is being built or if its first start was cut off.
	// River's tables are made after all of Parley's, so a new database lacks them.
	built, err := s.Jobs.GetExecutor().TableExists(ctx, &riverdriver.TableExistsParams{Table: "river_migration"})
	if err != nil || !built {
		return err
	}
	const refusal = "a Parley from before the first release wrote it (format %d, and this one reads %d and later), " +
		"so it is left as it is; start afresh, with another `data_dir` and `database`"
	return fmt.Errorf(refusal, format, firstReleased)
}
