package turn

import (
	"context"
	"math/rand/v2"
	"os"
	"time"

	"parley/internal/bell"
	"parley/internal/chat"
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
	switch free, _ := r.Seats.Free(); {
	case bell.Closed(r.draining):
		return -1
	case r.DiskFull():
		return 0
	default:
		return free
	}
}

// handsOver reports whether this node is stopping and another will carry on.
func (r *Runner) handsOver() bool { return bell.Closed(r.draining) && r.Member.Elsewhere(0) }

// take claims a conversation. It returns no claim if that is better left to another node.
func (r *Runner) take(ctx context.Context, id chat.ConversationID) (_ *store.Claim, row store.Conversation, _ error) {
	if len(r.Member.Peers()) > 0 {
		if held, err := r.Store.HeldElsewhere(ctx, id, r.Member.ID); held || err != nil || r.handsOver() {
			return nil, row, err
		}
		free, of := r.Seats.Free()
		wait := headStart * time.Duration(of-free) / time.Duration(max(of, 1))
		if r.Room() <= 0 && r.Member.Elsewhere(1) {
			wait = lastResort
		}
		select {
		case <-time.After(wait):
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

// betterElsewhere reports whether messages that have waited here for room should go to a node that has some.
func (c *conversation) betterElsewhere() bool {
	return c.held && !c.behind && c.worker == nil && c.Room() == 0 && c.Member.Elsewhere(1)
}

// Leftovers wakes some of the conversations that have a working copy here, or should have, so that it is saved or removed.
func (r *Runner) Leftovers(ctx context.Context) error {
	ids, err := r.Store.UnsavedConversations(ctx, r.Member.ID, 100)
	folders, _ := os.ReadDir(r.Launcher.Folder(""))
	for _, i := range rand.Perm(len(folders))[:min(len(folders), 100)] {
		ids = append(ids, chat.ConversationID(folders[i].Name()))
	}
	for _, id := range ids {
		r.Lanes.Ring(string(id))
	}
	return err
}
