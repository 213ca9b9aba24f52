package base

import (
	"context"
	"database/sql"
	"os"
	"testing"
	"time"

	"parley/internal/store"
	"parley/test/pgtest"
)

func TestMain(m *testing.M) {
	status := m.Run()
	pgtest.Stop()
	os.Exit(status)
}

// awaitBlocked returns once some transaction waits for another's lock.
func (r *rig) awaitBlocked(url string) {
	db, err := sql.Open("pgx", url)
	r.must(err)
	defer db.Close()
	const query = `SELECT EXISTS (SELECT 1 FROM pg_stat_activity
		WHERE datname = current_database() AND wait_event_type = 'Lock')`
	var blocked bool
	for !blocked {
		time.Sleep(5 * time.Millisecond)
		r.must(db.QueryRowContext(r.Context(), query).Scan(&blocked))
	}
}

func TestBASE4ASweepWaitsForAReferenceThatIsBeingAdded(t *testing.T) {
	r := newRig(t)
	url := pgtest.URL(t)
	var err error
	r.db, err = store.OpenPostgres(t.Context(), url, t.TempDir(), time.Minute)
	r.must(err)
	defer r.db.Close()
	s := r.node("a")
	id := r.build(s)
	r.retire(id)
	swept := make(chan error, 1)
	r.write(func(ctx context.Context, tx *store.Tx) error {
		r.must(tx.AddConversation(ctx, store.AddConversationParams{ID: "one"}), Refer(ctx, tx, "one", id))
		go func() { swept <- s.Sweep(t.Context()) }()
		r.awaitBlocked(url)
		return nil
	})
	r.must(<-swept)
	r.wantUsable(r.node("b"), id)
}
