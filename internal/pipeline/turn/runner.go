// Package turn runs conversations: one loop for each, which takes stored messages in order,
// runs one turn at a time, and appends what happens to the log.
package turn

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
	"parley/internal/lib/live"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/people/usage"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/deliver"
	"parley/internal/pipeline/files"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/surface"
	"parley/internal/workspace"
)

// Options are what turns need.
type Options struct {
	Store      *store.Store
	Agents     *live.Value[agent.Set]
	Apps       *live.Value[surface.Apps]
	Accounts   account.Registry
	Member     *cluster.Member
	Workspaces workspace.Provider
	Mirrors    *git.Mirrors
	Outlets    *audience.Outlets
	Specs      *turnspec.Resolver
	Outbox     *deliver.Outbox
	Asks       *ask.Service
	Logins     *login.Manager
	Files      *files.Manager
	Prices     *live.Value[usage.Prices]
	Masker     *secret.Masker
	Log        *slog.Logger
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
	r.Lanes = cluster.NewLanes("conversation", r, o.Log)
	return r
}

// saveFor is how long a stopping server goes on saving. A working tree that is left is saved after the restart.
const saveFor = 30 * time.Second

// Drain gives running turns some time to finish, ends the rest, and waits for every conversation to sleep.
// Waiting messages stay stored. It is called once.
func (r *Runner) Drain(grace time.Duration) {
	close(r.draining)
	r.Member.Look()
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
	id := chat.ConversationID(lane)
	claim, row, err := r.take(ctx, id)
	if claim == nil {
		return cmp.Or(err, r.Workspaces.DropStale(ctx, id))
	}
	c := &conversation{Runner: r, claim: claim, row: row, log: r.Log.With("conversation", row.ID)}
	c.workspace = r.Workspaces.Take(ctx, row.ID, claim)
	if err := c.run(ctx, bell); err != nil {
		return fmt.Errorf("run conversation %s: %w", row.ID, err)
	}
	// The others passed over whatever came while it was this node's.
	if len(r.Member.Peers()) > 0 {
		if open, err := r.Store.OpenInputs(ctx, id); len(open) > 0 || err != nil {
			r.Store.NotifyNodes(r.Lanes.Name, lane)
		}
	}
	return nil
}
