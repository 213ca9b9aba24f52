package conversation

import (
	"context"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/live"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/workspace"
)

const (
	// lastResort is how long a node with no room leaves a sleeping conversation to the others.
	lastResort = time.Second
	// maxHeadStart is the most that a node with some room waits, so that the emptiest tends to win.
	maxHeadStart = 20 * time.Millisecond
)

// node decides which conversations run on this server, and knows whether the server is stopping.
type node struct {
	store      *store.Store
	member     *cluster.Member
	agents     *live.Value[agent.Set]
	workspaces workspace.Provider
	// draining is closed when no more turns may start, and drainOver when the running ones must end.
	draining, drainOver chan struct{}
}

func newNode(s Services) *node {
	return &node{
		store: s.Store, member: s.Member, agents: s.Agents, workspaces: s.Workspaces,
		draining: make(chan struct{}), drainOver: make(chan struct{}),
	}
}

func (n *node) isDraining() bool { return async.IsClosed(n.draining) }

// handsOver reports whether this node is stopping and another will carry on.
func (n *node) handsOver() bool { return n.isDraining() && n.member.Elsewhere(0) }

func (n *node) room() int {
	if n.isDraining() {
		return -1
	}
	free, _ := n.workspaces.Capacity()
	return free
}

// fullWhileAnotherHasRoom reports whether waiting messages would be better off on another node.
func (n *node) fullWhileAnotherHasRoom() bool { return n.room() == 0 && n.member.Elsewhere(1) }

// claim takes a conversation. It returns no claim if the conversation is gone, or better left to another node.
func (n *node) claim(ctx context.Context, id chat.ConversationID) (*store.Claim, store.Conversation, error) {
	if n.store.Shared() {
		if try, err := n.letOthersGoFirst(ctx, id); !try {
			return nil, store.Conversation{}, err
		}
	}
	claim, row, err := n.store.Claim(ctx, id, n.member.ID)
	if store.NotFound(err) {
		return nil, row, nil
	}
	return claim, row, err
}

// letOthersGoFirst waits for nodes that are better placed, and reports whether this one is then to try.
func (n *node) letOthersGoFirst(ctx context.Context, id chat.ConversationID) (try bool, err error) {
	taken, err := n.store.HeldElsewhere(ctx, id, n.member.ID)
	if err != nil || taken || n.handsOver() {
		return false, err
	}
	row, err := n.store.GetConversation(ctx, id)
	if store.NotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	select {
	case <-time.After(n.headStart(row)):
		return true, nil
	case <-n.drainOver:
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// headStart is how long the other nodes get to claim a conversation first.
func (n *node) headStart(row store.Conversation) time.Duration {
	_, knowsAgent := n.agents.Get()[row.Agent]
	switch {
	case row.State == store.Unsaved && row.Node != "" && row.Node != n.member.ID:
		// That node has the only copy of the files, and may be restarting.
		return 2 * n.member.Lease
	case n.room() <= 0 && n.member.Elsewhere(1), !knowsAgent && n.member.Elsewhere(0):
		return lastResort
	case n.member.Elsewhere(0):
		free, total := n.workspaces.Capacity()
		return maxHeadStart * time.Duration(total-free) / time.Duration(max(total, 1))
	default:
		return 0
	}
}
