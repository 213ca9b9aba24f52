package store_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

// fromFormat opens a database that an earlier format's schema and rows were left in.
func fromFormat(t *testing.T, format int64, test func(*db)) {
	onBothAfter(t, func(d *db) {
		raw := got(sql.Open(d.driver, d.source))(d)
		defer raw.Close()
		dialect := map[string]goose.Dialect{"sqlite": goose.DialectSQLite3, "pgx": goose.DialectPostgres}[d.driver]
		got(got(goose.NewProvider(dialect, raw, os.DirFS("migrations")))(d).UpTo(d.ctx, format))(d)
		got(raw.Exec(string(got(os.ReadFile(fmt.Sprintf("testdata/format%d.sql", format)))(d))))(d)
	}, test)
}

func TestFormat2OpensWhole(t *testing.T) {
	fromFormat(t, 2, func(d *db) {
		claim, c, err := d.Claim(d.ctx, "old", "node")
		if err != nil || c.Memory != "its-memory" || c.Model != "opus" || c.State != store.Unsaved {
			d.Fatalf("got %+v, %v", c, err)
		}
		equal(d, got(d.UnsavedConversations(d.ctx, "node", 9))(d), "old")
		equal(d, got(d.IdleConversations(d.ctx, store.Now(), 9))(d), "old")
		equal(d, []chat.TurnID{got(d.EffectiveTurns(d.ctx, "old", 2))(d)[0].ID}, "t1")
		equal(d, got(d.Spending(d.ctx, 0))(d), store.Spend{Day: 1, Agent: "echo", Speaker: "slack:U1", Calls: 1, Tokens: 160, Micros: 900})
		for agents, want := range map[string]int{"": 1, " a echo ": 1, " echo2 ": 0} {
			if rows := got(d.ListConversations(d.ctx, store.ListConversationsParams{Agents: agents, Before: store.Now(), PageSize: 9}))(d); len(rows) != want {
				d.Errorf("%q lists %d", agents, len(rows))
			}
		}
		got(0, claim.WriteUpkeep(d.ctx, func(ctx context.Context, tx store.Owned) error {
			told, err := tx.NoticeOnce(ctx, "t1", "host example.com", "again")
			if told {
				d.Error("LIFE-1: a refused host was named twice")
			}
			return err
		}))(d)
		var bodies []event.Body
		for e, err := range d.Events(d.ctx, "old", 0) {
			bodies = append(bodies, got(e, err)(d).Body)
		}
		equal(d, bodies, event.Body(event.Text{Text: "Hello."}))

		before := got(sql.Open("sqlite", filepath.Join(d.dir, "backups/format-2.db")))(d)
		defer before.Close()
		var kept string
		d.must(before.QueryRow("SELECT memory || (SELECT MAX(version_id) FROM goose_db_version) FROM conversations").Scan(&kept))
		equal(d, []string{kept}, "its-memory2")
	})
}

func TestLIFE7OneNodeWinsEachTick(t *testing.T) {
	onBoth(t, func(d *db) {
		tick := store.At(time.Now().Add(time.Minute))
		var won atomic.Int64
		var nodes sync.WaitGroup
		for range 8 {
			nodes.Go(func() {
				d.write(func(tx *store.Tx) error {
					_, err := tx.AddSchedule(d.ctx, "s", store.Now())
					won.Add(got(tx.ClaimTick(d.ctx, "s", tick))(d))
					return err
				})
			})
		}
		nodes.Wait()
		equal(d, []int64{won.Load()}, 1)
	})
}
