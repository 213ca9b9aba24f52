package store

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
)

// AddJob stores a job together with the transaction's other changes. options may be nil.
// After the commit this node starts the job at once if it can. Other nodes find it at their next poll.
func (tx *Tx) AddJob(ctx context.Context, job river.JobArgs, options *river.InsertOpts) error {
	if err := tx.strict.err(); err != nil {
		return err
	}
	added, err := tx.store.jobAdder.InsertTx(ctx, tx.raw, job, options)
	if err != nil {
		tx.strict.failure = err
		return fmt.Errorf("add a %s job: %w", job.Kind(), err)
	}
	tx.After(func() { tx.store.jobListener.notify(added.Job.Queue) })
	return nil
}

// AbandonJobs is for a node that begins to work on jobs. On SQLite there is no other node, so River's leader is dead
// and need not be waited for. The running jobs are made old enough to rescue, whatever the clock said when they began.
func (s *Store) AbandonJobs(ctx context.Context) error {
	if s.Shared() {
		return nil
	}
	return s.Write(ctx, func(ctx context.Context, tx *Tx) error {
		if _, err := tx.raw.ExecContext(ctx, `DELETE FROM river_leader`); err != nil {
			return err
		}
		_, err := tx.raw.ExecContext(ctx, `UPDATE river_job SET attempted_at = datetime(0, 'unixepoch', 'subsec')
			WHERE state = 'running'`)
		return err
	})
}

// setUpJobs connects River to the database.
func (s *Store) setUpJobs(driver riverdriver.Driver[*sql.Tx]) (err error) {
	s.jobListener = make(jobListener, 64)
	s.Jobs = listeningDriver{Driver: driver, listener: s.jobListener}
	s.jobAdder, err = river.NewClient(s.Jobs, &river.Config{MaxAttempts: 1, Logger: slog.New(slog.DiscardHandler)})
	return err
}

// listeningDriver gives River a jobListener in place of the driver's own listener. SQLite's listener would query the
// database 20 times a second on an idle server, and PostgreSQL's would need another connection.
type listeningDriver struct {
	riverdriver.Driver[*sql.Tx]
	listener jobListener
}

func (listeningDriver) SupportsListener() bool { return true }

func (d listeningDriver) GetListener(*riverdriver.GetListenenerParams) riverdriver.Listener {
	return d.listener
}

// jobListener tells River the queues to which this process has added jobs.
type jobListener chan string

// notify does not block. If a notification is dropped, River's next poll finds the job.
func (l jobListener) notify(queue string) {
	select {
	case l <- queue:
	default:
	}
}

func (l jobListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case queue := <-l:
		return &riverdriver.Notification{Topic: "river_insert", Payload: fmt.Sprintf(`{"queue": %q}`, queue)}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// The rest of riverdriver.Listener is about a connection, and a jobListener has none.

func (jobListener) Connect(context.Context) error          { return nil }
func (jobListener) Close(context.Context) error            { return nil }
func (jobListener) Ping(context.Context) error             { return nil }
func (jobListener) Listen(context.Context, string) error   { return nil }
func (jobListener) Unlisten(context.Context, string) error { return nil }
func (jobListener) Schema() string                         { return "" }
func (jobListener) SetAfterConnectExec(string)             {}
