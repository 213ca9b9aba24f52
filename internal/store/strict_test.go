package store_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"

	"parley/internal/store"
)

// SQLite ends a transaction on RAISE(ROLLBACK) just as it does on an I/O error or a full disk.
const failAndRollBack = `CREATE TRIGGER fail BEFORE INSERT ON schedules
BEGIN SELECT RAISE(ROLLBACK, 'the disk failed'); END;
CREATE TRIGGER fail_too BEFORE INSERT ON claimed_threads BEGIN SELECT RAISE(ROLLBACK, 'the disk failed'); END`

const failOnPostgres = `ALTER TABLE schedules ADD CONSTRAINT "the disk failed" CHECK (FALSE);
ALTER TABLE claimed_threads ADD CONSTRAINT "the disk failed" CHECK (FALSE)`

func TestTURN3ATransactionRefusesEveryStatementAfterItsFirstError(t *testing.T) {
	onBoth(t, func(d *db) {
		raw := got(sql.Open(d.driver, d.source))(d)
		defer raw.Close()
		got(raw.Exec(map[string]string{"sqlite": failAndRollBack, "pgx": failOnPostgres}[d.driver]))(d)
		d.begin("c", 1)

		failures := map[string]func(context.Context, *store.Tx) error{
			"a statement": func(ctx context.Context, tx *store.Tx) error { return tx.ClaimThread(ctx, "lane") },
			"a query for one row": func(ctx context.Context, tx *store.Tx) error {
				_, err := tx.AddSchedule(ctx, "s", store.Now())
				return err
			},
		}
		for name, fail := range failures {
			err := d.Write(d.ctx, func(ctx context.Context, tx *store.Tx) error {
				_ = fail(ctx, tx) // passed over, as errors.Join would
				_, rowsErr := tx.ListApps(ctx)
				_, rowErr := tx.GetConversation(ctx, "c")
				execErr := tx.SetModel(ctx, "c", "changed")
				if rowsErr == nil || rowErr == nil || execErr == nil {
					d.Errorf("after %s failed, later ones gave %v, %v and %v", name, rowsErr, rowErr, execErr)
				}
				return nil
			})
			if err == nil || !strings.Contains(err.Error(), "the disk failed") {
				d.Errorf("after %s failed, the write gave %v", name, err)
			}
			equal(d, []string{got(d.GetConversation(d.ctx, "c"))(d).Model}, "")
		}

		d.write(func(tx *store.Tx) error {
			if _, err := tx.GetConversation(d.ctx, "none"); !store.NotFound(err) {
				return errors.New("a conversation that does not exist was found")
			}
			return tx.SetModel(d.ctx, "c", "a missing row is no failure")
		})
	})
}
