// Package turn runs conversations: one loop for each, which takes stored messages in order,
// runs one turn at a time, and appends what happens to the log.
package turn

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"parley/internal/agent"
	"parley/internal/chat"
	"parley/internal/cluster"
	"parley/internal/deliver"
	"parley/internal/files"
	"parley/internal/login"
	"parley/internal/secret"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/usage"
	"parley/internal/worker"
)

// Options are what turns need.
type Options struct {
	Store    *store.Store
	Agents   agent.Set
	Apps     surface.Apps
	Launcher *worker.Launcher
	Outbox   *deliver.Outbox
	Logins   *login.Keeper
	Files    *files.Keeper
	Prices   usage.Prices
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

// Drain gives running turns some time to finish, ends the rest, and waits for every worker to exit.
// Waiting messages stay stored. It is called once.
func (r *Runner) Drain(grace time.Duration) {
	close(r.draining)
	select {
	case <-r.Lanes.Idle():
	case <-time.After(grace):
	}
	close(r.cut)
	<-r.Lanes.Idle()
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

// Do implements cluster.Work. It owns a conversation until that goes cold.
func (r *Runner) Do(ctx context.Context, lane string, bell <-chan struct{}) error {
	claim, row, err := r.Store.Claim(ctx, chat.ConversationID(lane))
	if err != nil {
		return err
	}
	c := &conversation{Runner: r, claim: claim, row: row, log: r.Log.With("conversation", row.ID)}
	c.agent, c.configured = r.Agents[row.Agent]
	c.surface = r.Apps[row.App].Surface
	if err := c.run(ctx, bell); err != nil {
		return fmt.Errorf("run conversation %s: %w", row.ID, err)
	}
	return nil
}
