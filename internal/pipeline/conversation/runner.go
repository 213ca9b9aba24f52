// Package conversation runs one loop for each conversation that is awake. The loop takes stored inputs in order, asks
// package phase what each one does, and runs one turn at a time.
package conversation

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/lib/live"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/children"
	"parley/internal/pipeline/deliver"
	"parley/internal/pipeline/files"
	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/pulls"
	"parley/internal/pipeline/turn"
	"parley/internal/pipeline/turn/session"
	"parley/internal/pipeline/visit"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/surface"
	"parley/internal/workspace"
)

// Services are what a node's conversations share.
type Services struct {
	Store      *store.Store
	Agents     *live.Value[agent.Set]
	Apps       *live.Value[surface.Apps]
	Accounts   account.Registry
	Member     *cluster.Member
	Workspaces workspace.Provider
	Turns      *turn.Starter
	Pulls      *pulls.Service
	Children   *children.Service
	// Outlets posts a private answer that its speaker shares.
	Outlets *audience.Outlets
	// Outbox is for Parley's own words to an input's sender. What a turn produces goes through its audience.
	Outbox *deliver.Outbox
	Asks   *ask.Service
	Files  *files.Manager
	Masker *secret.Masker
	Log    *slog.Logger
}

// Runner runs the loops of a node's conversations.
type Runner struct {
	// Lanes has a lane for each conversation, named by its id.
	Lanes *cluster.Lanes
	// Inbox is the way to other conversations. It is set before the lanes run.
	Inbox followup.Inbox

	services Services
	node     *node
	gates    visit.Gates
}

// NewRunner returns a runner that does nothing until its Lanes run.
func NewRunner(s Services) *Runner {
	r := &Runner{services: s, node: newNode(s)}
	r.Lanes = cluster.NewLanes("conversation", r, s.Log)
	r.gates.Notify = func(id chat.ConversationID) { r.Lanes.Notify(string(id)) }
	return r
}

// Room is how many more turns this node could run, or -1 once it drains.
func (r *Runner) Room() int { return r.node.room() }

// saveFor is how long a stopping server goes on saving. A working tree that is left is saved after the restart.
const saveFor = 30 * time.Second

// Drain gives running turns some time to finish, ends the rest, and waits for every conversation to sleep.
// Waiting messages stay stored. It is called once.
func (r *Runner) Drain(grace time.Duration) {
	close(r.node.draining)
	r.services.Member.Refresh()
	select {
	case <-r.Lanes.Idle():
	case <-time.After(grace):
	}
	close(r.node.drainOver)
	select {
	case <-r.Lanes.Idle():
	case <-time.After(saveFor):
	}
}

// Pending implements cluster.Work.
func (r *Runner) Pending(ctx context.Context) ([]string, error) {
	ids, err := r.services.Store.BusyConversations(ctx)
	lanes := make([]string, len(ids))
	for i, id := range ids {
		lanes[i] = string(id)
	}
	return lanes, err
}

// Do implements cluster.Work. It owns a conversation until that is asleep.
func (r *Runner) Do(ctx context.Context, lane string, notified <-chan struct{}) error {
	id, s := chat.ConversationID(lane), r.services
	gate, release := r.gates.Use(id)
	defer release()
	claim, row, err := r.node.claim(ctx, id)
	if err != nil {
		gate.Refuse(visit.ErrBroken)
		return err
	}
	if claim == nil {
		gate.Refuse(visit.ErrMoved)
		return s.Workspaces.DropStale(ctx, id)
	}
	gate.Own(claim)
	log := s.Log.With("conversation", id)
	space := s.Workspaces.Take(ctx, id, claim)
	answers := replies{claim: claim, outbox: s.Outbox, app: row.App}
	c := &conversation{
		services: &r.services, node: r.node, claim: claim, row: row, log: log,
		workspace: space, session: session.New(space, gate, s.Store, log),
		visitors: visitors{gate: gate, notified: notified},
		errand:   errand{children: s.Children, claim: claim, log: log},
		dependants: dependants{
			row: row, claim: claim, store: s.Store.Queries, children: s.Children, inbox: r.Inbox, replies: answers,
		},
		replies:   answers,
		readAgain: func() { r.Lanes.Notify(lane) },
	}
	if err := c.run(ctx, notified); err != nil {
		gate.Refuse(visit.ErrBroken)
		return fmt.Errorf("run conversation %s: %w", id, err)
	}
	// The other nodes passed over whatever came while the conversation was this one's.
	if len(s.Member.Peers()) > 0 {
		if open, err := s.Store.OpenInputs(ctx, id); len(open) > 0 || err != nil {
			s.Store.NotifyNodes(r.Lanes.Name, lane)
		}
	}
	return nil
}
