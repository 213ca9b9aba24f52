package repos

import (
	"context"
	"encoding/json"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
	"parley/internal/store"
)

// histories keeps what is known of a conversation's branches in the database.
type histories struct {
	conversation chat.ConversationID
	store        *store.Queries
	claim        *store.Claim
}

// Load implements git.Store.
func (s histories) Load(ctx context.Context, repository string) (*git.History, error) {
	stored, err := s.store.GetBranchHistory(ctx, s.conversation, repository)
	if store.NotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var h git.History
	if err := json.Unmarshal([]byte(stored), &h); err != nil {
		return nil, fmt.Errorf("read the history of %s: %w", repository, err)
	}
	return &h, nil
}

// Save implements git.Store.
func (s histories) Save(ctx context.Context, repository string, h *git.History) error {
	encoded, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return s.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.SetBranchHistory(ctx, s.conversation, repository, string(encoded))
	})
}

// Begin records where the conversation starts in a repository that came with a base, and so was not fetched by it.
func (r *Repos) Begin(ctx context.Context, repo git.Repo, tip git.Tip) error {
	return r.tracker().Record(ctx, repo, tip)
}

// HasFetched reports whether the conversation has read a repository before.
func (r *Repos) HasFetched(ctx context.Context, repo git.Repo) bool {
	return r.tracker().HasFetched(ctx, repo)
}
