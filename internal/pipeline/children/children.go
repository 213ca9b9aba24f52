// Package children runs the child conversations that a turn asks for, which together are a round.
//
// All of it is decided from rows, by the loop of the conversation that it is about. A parent's loop starts the children
// once its files are saved, and gives their results a turn once all have ended. A child's loop reports how its task
// stands. The sweep wakes whichever has something left to do, so a crash delays a step and repeats none.
package children

import (
	"context"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/lib/live"
	"parley/internal/people/account"
	"parley/internal/pipeline/deliver"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/surface"
)

// Trees gives children their parent's files.
type Trees interface {
	// Await returns the snapshot of the last turn up to an event.
	Await(ctx context.Context, parent chat.ConversationID, seq int64) (store.Snapshot, error)
	// Share stores a copy for a child.
	Share(ctx context.Context, from store.Snapshot, child chat.ConversationID) error
}

// Service starts, stops and sums up children.
type Service struct {
	Store    *store.Store
	Agents   *live.Value[agent.Set]
	Accounts account.Registry
	Apps     *live.Value[surface.Apps]
	Trees    Trees
	Outbox   *deliver.Outbox
	Inbox    followup.Inbox
	// Adopt makes what Trees has shared a child's snapshot, in the transaction that adds the child.
	Adopt func(ctx context.Context, tx *store.Tx, from store.Snapshot, child chat.ConversationID) error
	// Conversations is woken for a parent whose last child has ended.
	Conversations *cluster.Lanes
}

// lastRound is the zero round for a conversation that has had none.
func lastRound(ctx context.Context, q *store.Queries, parent chat.ConversationID) (store.Round, error) {
	round, err := q.LastRound(ctx, parent)
	if store.NotFound(err) {
		return store.Round{}, nil
	}
	return round, err
}

// Awaited reports whether a conversation is waiting for children.
func (s *Service) Awaited(ctx context.Context, parent chat.ConversationID) (bool, error) {
	round, err := lastRound(ctx, s.Store.Queries, parent)
	return round.IsOpen(), err
}
