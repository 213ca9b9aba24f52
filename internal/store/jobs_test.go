package store_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"

	"parley/internal/store"
	"parley/internal/store/jobs"
)

type testJob struct{ Name string }

func (testJob) Kind() string { return "test" }

func (d *db) runner(node string) *jobs.Runner {
	return jobs.New(d.Store, node, slog.New(slog.DiscardHandler))
}

// run returns a function that stops the runner.
func (d *db) run(r *jobs.Runner) (stop func()) {
	ctx, cancel := context.WithCancel(d.ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.Run(ctx); err != nil {
			d.Error(err)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// inBubble gives a test a database on SQLite and a clock that only sleeping moves.
func inBubble(t *testing.T, test func(*db)) {
	synctest.Test(t, func(t *testing.T) {
		d := &db{T: t, ctx: t.Context(), source: filepath.Join(t.TempDir(), "parley.db")}
		d.Store = got(d.open())(d)
		defer d.Close()
		test(d)
	})
}

func TestAPeriodicJobRunsAtTheStart(t *testing.T) {
	onBoth(t, func(d *db) {
		ran := make(chan struct{})
		r := d.runner("a")
		jobs.Every(r, time.Hour, testJob{}, func(context.Context) error {
			close(ran)
			return nil
		})
		defer d.run(r)()
		select {
		case <-ran:
		case <-time.After(time.Minute):
			d.Error("the job did not run")
		}
	})
}

func TestAJobCommitsWithItsCause(t *testing.T) {
	onBoth(t, func(d *db) {
		err := d.Write(d.ctx, func(ctx context.Context, tx *store.Tx) error {
			d.must(tx.AddJob(ctx, testJob{"rolled back"}, nil))
			return io.EOF
		})
		equal(d, []bool{errors.Is(err, io.EOF)}, true)
		d.write(func(tx *store.Tx) error { return tx.AddJob(d.ctx, testJob{"committed"}, nil) })

		client := got(river.NewClient(d.Jobs, &river.Config{}))(d)
		stored := got(client.JobList(d.ctx, river.NewJobListParams()))(d).Jobs
		if len(stored) != 1 || !strings.Contains(string(stored[0].EncodedArgs), "committed") {
			d.Errorf("got %+v", stored)
		}
	})
}

func TestAJobStartsWithoutAPollAndIsTriedAgain(t *testing.T) {
	inBubble(t, func(d *db) {
		var attempts atomic.Int64
		r := d.runner("a")
		jobs.Handle(r, func(context.Context, testJob) error {
			if attempts.Add(1) == 1 {
				panic("on purpose")
			}
			return nil
		})
		defer d.run(r)()
		time.Sleep(time.Second)
		d.write(func(tx *store.Tx) error { return tx.AddJob(d.ctx, testJob{}, &river.InsertOpts{MaxAttempts: 5}) })
		time.Sleep(time.Second / 4)
		equal(d, []int64{attempts.Load()}, 1)
		time.Sleep(time.Minute)
		equal(d, []int64{attempts.Load()}, 2)
	})
}

// SQLite stamps the job with the real time, which is years ahead of the bubble's.
func TestAJobThatACrashLeftRunningIsRescuedEvenIfTheClockWasAhead(t *testing.T) {
	inBubble(t, func(d *db) {
		d.write(func(tx *store.Tx) error { return tx.AddJob(d.ctx, testJob{}, &river.InsertOpts{MaxAttempts: 2}) })
		got(d.Jobs.GetExecutor().JobGetAvailable(d.ctx, &riverdriver.JobGetAvailableParams{
			ClientID: "dead", MaxAttemptedBy: 1, MaxToLock: 1, Queue: river.QueueDefault,
		}))(d)

		var attempts atomic.Int64
		r := d.runner("a")
		jobs.Handle(r, func(context.Context, testJob) error {
			attempts.Add(1)
			return nil
		})
		defer d.run(r)()
		time.Sleep(5 * time.Second)
		equal(d, []int64{attempts.Load()}, 0)
		time.Sleep(25 * time.Second)
		equal(d, []int64{attempts.Load()}, 1)
	})
}

func TestLIFE7AfterACrashOnSQLitePeriodicJobsDoNotWaitForTheDeadLeader(t *testing.T) {
	inBubble(t, func(d *db) {
		dead := &riverdriver.LeaderElectParams{LeaderID: "dead", TTL: time.Hour}
		got(d.Jobs.GetExecutor().LeaderAttemptElect(d.ctx, dead))(d)

		var runs atomic.Int64
		r := d.runner("a")
		jobs.Every(r, time.Hour, testJob{}, func(context.Context) error {
			runs.Add(1)
			return nil
		})
		defer d.run(r)()
		time.Sleep(time.Minute)
		equal(d, []int64{runs.Load()}, 1)
	})
}

func TestEachNodeDoesItsOwnJobsAtItsStartAndEveryTenMinutes(t *testing.T) {
	inBubble(t, func(d *db) {
		var runs [2]atomic.Int64
		for i, node := range []string{"a", "any text!"} {
			d.write(func(tx *store.Tx) error { return tx.AddNode(d.ctx, store.AddNodeParams{ID: node}) })
			own := got(d.open())(d)
			defer own.Close()
			r := jobs.New(own, node, slog.New(slog.DiscardHandler))
			jobs.OnEachNode(r, testJob{}, func(context.Context) error {
				runs[i].Add(1)
				return nil
			})
			defer d.run(r)()
			time.Sleep(time.Second)
		}
		equal(d, []int64{runs[0].Load(), runs[1].Load()}, 1, 1)
		time.Sleep(12 * time.Minute)
		equal(d, []int64{runs[0].Load(), runs[1].Load()}, 2, 2)
	})
}
