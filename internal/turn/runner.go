// Package turn runs conversations: one loop for each, which takes stored messages in order,
// runs one turn at a time, and appends what happens to the log.
package turn

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"parley/internal/account"
	"parley/internal/agent"
	"parley/internal/ask"
	"parley/internal/capacity"
	"parley/internal/chat"
	"parley/internal/cluster"
	"parley/internal/deliver"
	"parley/internal/files"
	"parley/internal/live"
	"parley/internal/login"
	"parley/internal/secret"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/usage"
	"parley/internal/worker"
	"parley/internal/worktree"
)

// Options are what turns need.
type Options struct {
	Store    *store.Store
	Agents   *live.Value[agent.Set]
	Apps     *live.Value[surface.Apps]
	Accounts account.Book
	Trees    *worktree.Keeper
	Seats    *capacity.Pool
	// DiskFull holds new turns back.
	DiskFull func() bool
	Launcher *worker.Launcher
	Outbox   *deliver.Outbox
	Desk     *ask.Desk
	Logins   *login.Keeper
	Files    *files.Keeper
	Prices   *live.Value[usage.Prices]
	Masker   *secret.Masker
	Log      *slog.Logger
}

// Runner runs the loops of the conversations that are busy or warm. Their lanes are their ids.
type Runner struct {
	Lanes *cluster.Lanes

	Options
	// draining is closed when no more turns may start, and cut when the running ones must end.
	draining, cut chan struct{}
}

// NewRunner returns a runner that does nothing until its Lanes run.
func NewRunner(o Options) *Runner {
	r := &Runner{Options: o, draining: make(chan struct{}), cut: make(chan struct{})}
	r.Lanes = cluster.NewLanes(r, o.Log)
	return r
}

// saveFor is how long a stopping server goes on saving. A working tree that is left is saved after the restart.
const saveFor = 30 * time.Second

// Drain gives running turns some time to finish, ends the rest, and waits for every conversation to sleep.
// Waiting messages stay stored. It is called once.
func (r *Runner) Drain(grace time.Duration) {
	close(r.draining)
	select {
	case <-r.Lanes.Idle():
	case <-time.After(grace):
	}
	close(r.cut)
	select {
	case <-r.Lanes.Idle():
	case <-time.After(saveFor):
	}
}

// SaveLeftovers wakes some of the conversations whose trees are at rest and not saved, so that they try again.
func (r *Runner) SaveLeftovers(ctx context.Context) error {
	ids, err := r.Store.UnsavedConversations(ctx, 100)
	for _, id := range ids {
		r.Lanes.Ring(string(id))
	}
	return err
}

// Pending implements cluster.Work.
func (r *Runner) Pending(ctx context.Context) ([]string, error) {
	ids, err := r.Store.BusyConversations(ctx)
	lanes := make([]string, len(ids))
	for i, id := range ids {
		lanes[i] = string(id)
	}
	return lanes, err
}

// Do implements cluster.Work. It owns a conversation until that is asleep.
func (r *Runner) Do(ctx context.Context, lane string, bell <-chan struct{}) error {
	claim, row, err := r.Store.Claim(ctx, chat.ConversationID(lane))
	if store.NotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	c := &conversation{Runner: r, claim: claim, row: row, log: r.Log.With("conversation", row.ID), seat: r.Seats.Seat()}
	c.tree = r.Trees.Take(ctx, row.ID, claim, r.Launcher.Folder(row.ID))
	if err := c.run(ctx, bell); err != nil {
		return fmt.Errorf("run conversation %s: %w", row.ID, err)
	}
	return nil
}
