package schedule

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"parley/internal/pipeline/trigger"
	"parley/internal/store"
	"parley/test/pgtest"
)

func TestMain(m *testing.M) {
	defer pgtest.Stop()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// threeNodes gives each node its own connections, except on SQLite, which has one node.
func threeNodes(t *testing.T, database string) (nodes []*Service) {
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	if database == "" {
		db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "parley.db"))
		must(t, err)
		t.Cleanup(func() { db.Close() })
		return slices.Repeat([]*Service{{Store: db, Log: log}}, 3)
	}
	for range 3 {
		db, err := store.OpenPostgres(t.Context(), database, t.TempDir(), time.Minute)
		must(t, err)
		t.Cleanup(func() { db.Close() })
		nodes = append(nodes, &Service{Store: db, Log: log})
	}
	return nodes
}

// A job carries its time, so the nodes can be taken through two nights of 2060 at once.
func TestPLAN3ThreeNodesClaimEachTickOnceAcrossBothChangesOfTheClocks(t *testing.T) {
	for name, database := range map[string]string{"sqlite": "", "postgres": pgtest.URL(t)} {
		t.Run(name, func(t *testing.T) {
			nodes := threeNodes(t, database)
			db := nodes[0].Store
			must(t, db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
				if _, err := tx.AddSchedule(ctx, tickKey("s"), store.Now()); err != nil {
					return err
				}
				return tx.AddUserSchedule(ctx, store.AddUserScheduleParams{ID: "s", Cron: "30 2 * * *", Zone: "Europe/Berlin"})
			}))
			for _, day := range []string{"2060-03-27", "2060-03-28", "2060-10-31", "2060-11-01"} {
				midnight, _ := time.Parse(time.DateOnly, day)
				for at := midnight; at.Hour() < 3; at = at.Add(30 * time.Minute) {
					var racing sync.WaitGroup
					for _, node := range nodes {
						racing.Go(func() {
							if err := node.Tick(t.Context(), TickJob{trigger.Minute{At: at}}); err != nil {
								t.Error(err)
							}
						})
					}
					racing.Wait()
				}
			}
			runs, err := db.ScheduleRuns(t.Context(), "s", MaxHistory)
			must(t, err)
			var got []string
			for _, run := range slices.Backward(runs) {
				got = append(got, run.DueAt.UTC().Format("Jan 2 15:04"))
			}
			if want := "[Mar 27 01:30 Mar 28 01:30 Oct 31 00:30 Nov 1 01:30]"; fmt.Sprint(got) != want {
				t.Errorf("it fired at %v in UTC, want %s", got, want)
			}
		})
	}
}
