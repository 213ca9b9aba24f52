package turn

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/store"
)

const (
	// lastResort is how long a node with no room leaves a cold conversation to the others.
	lastResort = time.Second
	// headStart is the most that a node with some room waits, so that the emptiest tends to win.
	headStart = 20 * time.Millisecond
)

// Room is how many more turns this node could run, or -1 once it drains.
func (r *Runner) Room() int {
	switch free, _ := r.Workspaces.Capacity(); {
	case async.IsClosed(r.draining):
		return -1
	default:
		return free
	}
}

// handsOver reports whether this node is stopping and another will carry on.
func (r *Runner) handsOver() bool { return async.IsClosed(r.draining) && r.Member.Elsewhere(0) }

// take claims a conversation. It returns no claim if that is better left to another node.
func (r *Runner) take(ctx context.Context, id chat.ConversationID) (_ *store.Claim, row store.Conversation, _ error) {
	if r.Store.Shared() {
		wait, mine, err := r.deferral(ctx, id)
		if !mine {
			return nil, row, err
		}
		select {
		case <-time.After(wait):
		case <-r.cut:
			return nil, row, nil
		case <-ctx.Done():
			return nil, row, ctx.Err()
		}
	}
	claim, row, err := r.Store.Claim(ctx, id, r.Member.ID)
	if store.NotFound(err) {
		err = nil
	}
	return claim, row, err
}

// deferral is how long this node lets the others claim a conversation first, if it is to try at all.
func (r *Runner) deferral(ctx context.Context, id chat.ConversationID) (wait time.Duration, mine bool, _ error) {
	if held, err := r.Store.HeldElsewhere(ctx, id, r.Member.ID); held || err != nil || r.handsOver() {
		return 0, false, err
	}
	row, err := r.Store.GetConversation(ctx, id)
	free, of := r.Workspaces.Capacity()
	switch _, known := r.Agents.Get()[row.Agent]; {
	case store.NotFound(err):
		return 0, false, nil
	case row.State == store.Unsaved && row.Node != "" && row.Node != r.Member.ID:
		// That node has the only copy of its files, and may be restarting.
		wait = 2 * r.Member.Lease
	case r.Room() <= 0 && r.Member.Elsewhere(1), !known && r.Member.Elsewhere(0):
		wait = lastResort
	case r.Member.Elsewhere(0):
		wait = headStart * time.Duration(of-free) / time.Duration(max(of, 1))
	}
	return wait, err == nil, err
}

// betterElsewhere reports whether messages that have waited here for room should go to a node that has some.
func (c *conversation) betterElsewhere() bool {
	return c.held && c.sign != "" && c.worker == nil && c.Room() == 0 && c.Member.Elsewhere(1)
}

// batch is how many conversations' files are seen to at once.
const batch = 100

// Leftovers wakes the conversations that have a working copy here, or should have, so that it is saved or removed.
func (r *Runner) Leftovers(ctx context.Context) error {
	folders, _ := r.Workspaces.Awake(ctx)
	for _, i := range rand.Perm(len(folders))[:min(len(folders), batch)] {
		r.Lanes.Notify(string(folders[i]))
	}
	for before := int64(math.MaxInt64); ; {
		ids, err := r.Store.UnsavedConversations(ctx, r.Member.ID, batch)
		left, countErr := r.Store.CountUnsaved(ctx)
		if err := cmp.Or(err, countErr); err != nil || len(ids) == 0 || left >= before {
			return err
		}
		for _, id := range ids {
			r.Lanes.Notify(string(id))
		}
		select {
		case <-time.After(10 * time.Second):
			before = left
		case <-ctx.Done():
			return nil
		}
	}
}
