package store_test

import (
	"database/sql"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"

	"parley/internal/store"
	"parley/test/pgtest"
)

// leaveFormat leaves the database as a server with an earlier format did, with the rows of the fixtures.
func (d *db) leaveFormat(format int64, fixtures ...string) {
	raw := got(sql.Open(d.driver, d.source))(d)
	defer raw.Close()
	got(got(store.MigratorFor(raw, d.driver))(d).UpTo(d.ctx, format))(d)
	var jobs riverdriver.Driver[*sql.Tx] = riversqlite.New(raw)
	if d.driver == "pgx" {
		jobs = riverdatabasesql.New(raw)
	}
	migrator := got(rivermigrate.New(jobs, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)}))(d)
	got(migrator.Migrate(d.ctx, rivermigrate.DirectionUp, nil))(d)
	for _, name := range fixtures {
		got(raw.Exec(string(got(os.ReadFile(filepath.Join("testdata", name)))(d))))(d)
	}
}

// contents returns each row of each of Parley's tables, as its values in the order of the columns.
func (d *db) contents(driver, source string) map[string][][]string {
	raw := got(sql.Open(driver, source))(d)
	defer raw.Close()
	query := func(text string) (all [][]string) {
		rows := got(raw.Query(text))(d)
		defer rows.Close()
		for rows.Next() {
			var cells []any
			for range got(rows.Columns())(d) {
				cells = append(cells, &sql.NullString{})
			}
			d.must(rows.Scan(cells...))
			var row []string
			for _, cell := range cells {
				row = append(row, cell.(*sql.NullString).String)
			}
			all = append(all, row)
		}
		d.must(rows.Err())
		return all
	}
	listTables := `SELECT name FROM sqlite_master WHERE type = 'table'`
	if driver == "pgx" {
		listTables = `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`
	}
	notOurs := regexp.MustCompile(`^(sqlite_|goose_|river_|words)`)
	tables := map[string][][]string{}
	for _, name := range query(listTables) {
		if !notOurs.MatchString(name[0]) {
			tables[name[0]] = query("SELECT * FROM " + name[0])
		}
	}
	return tables
}

func TestLIFE11Format9OpensWhole(t *testing.T) {
	var before map[string][][]string
	onBothAfter(t, func(d *db) {
		d.leaveFormat(9, "format9.sql")
		before = d.contents(d.driver, d.source)
	}, func(d *db) {
		after := d.contents(d.driver, d.source)
		for table, rows := range before {
			if len(rows) != 1 || len(after[table]) != 1 {
				d.Fatalf("%s had %v, and has %v", table, rows, after[table])
			}
			// Later formats add columns at the end.
			equal(d, after[table][0][:len(rows[0])], rows[0]...)
		}

		c := got(d.GetConversation(d.ctx, "old"))(d)
		equal(d, []string{c.Memory, c.Model, string(c.State)}, "its-memory", "opus", string(store.Asleep))
		equal(d, d.texts("old"), "Hello.")
		equal(d, []bool{got(d.LastTurns(d.ctx, "old", 1))(d)[0].Private}, true)
		equal(d, []string{got(d.NextDelivery(d.ctx, "lane"))(d).ID}, "d1")
		search := store.SearchParams{Terms: []string{"petunia"}, Account: "ana", Limit: 1}
		equal(d, []string{got(d.Search(d.ctx, search))(d)[0].ID}, "p1")

		waiting := &riverdriver.JobCountByStateParams{State: "available"}
		equal(d, []int{got(d.Jobs.GetExecutor().JobCountByState(d.ctx, waiting))(d)}, 0)

		kept := d.contents("sqlite", filepath.Join(d.dir, "backups/format-9.db"))
		equal(d, []int{len(kept), len(kept["conversations"])}, len(before), 1)
	})
}

func TestLIFE11NoDatabaseIsMigratedUnderAnOlderNode(t *testing.T) {
	d := &db{T: t, ctx: t.Context(), driver: "pgx", source: pgtest.URL(t), dir: t.TempDir()}
	d.leaveFormat(9, "format9.sql")
	raw := got(sql.Open(d.driver, d.source))(d)
	defer raw.Close()
	got(raw.Exec(`UPDATE nodes SET expires_at = $1`, time.Now().Add(time.Hour).UnixMicro()))(d)
	before := d.contents(d.driver, d.source)
	if _, err := d.open(); err == nil || !strings.Contains(err.Error(), "stop every node first") {
		t.Fatalf("got %v", err)
	}
	if after := d.contents(d.driver, d.source); !reflect.DeepEqual(after, before) {
		t.Errorf("it had %v, and has %v", before, after)
	}

	got(raw.Exec(`DELETE FROM nodes`))(d)
	got(d.open())(d).Close()
}

func TestLIFE11AFormatFromBeforeTheFirstReleaseIsRefusedAndLeftAsItIs(t *testing.T) {
	onBothClosed(t, func(d *db) {
		d.leaveFormat(2)
		before := d.contents(d.driver, d.source)
		files := got(filepath.Glob(d.dir + "/*"))(d)
		path, url := d.source, ""
		if d.driver == "pgx" {
			path, url = "", d.source
		}
		_, openErr := d.open()
		_, attachErr := store.Attach(d.ctx, path, url)
		for _, err := range []error{openErr, attachErr, store.RefuseUnreleased(d.ctx, path, url)} {
			if err == nil || !strings.Contains(err.Error(), "before the first release wrote it (format 2,") {
				d.Errorf("got %v", err)
			}
		}
		equal(d, got(filepath.Glob(d.dir+"/*"))(d), files...)
		if after := d.contents(d.driver, d.source); !reflect.DeepEqual(after, before) {
			d.Errorf("it had %v, and has %v", before, after)
		}
	})
}

func TestAFirstStartThatWasCutOffIsFinished(t *testing.T) {
	onBothAfter(t, func(d *db) {
		raw := got(sql.Open(d.driver, d.source))(d)
		defer raw.Close()
		got(got(store.MigratorFor(raw, d.driver))(d).UpTo(d.ctx, 4))(d)
	}, func(d *db) {
		d.begin("c", 0)
		equal(d, got(filepath.Glob(d.dir+"/backups"))(d))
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
