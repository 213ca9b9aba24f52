package store

import (
	"context"

	"parley/internal/domain/chat"
)

// RepoState is what has become of a repository that was added to a conversation.
type RepoState string

const (
	// RepoAsked waits for its first checkout.
	RepoAsked RepoState = "asked"
	// RepoCheckedOut has been in the working tree.
	RepoCheckedOut RepoState = "checked_out"
	// RepoFailed dropped out, since its first checkout failed.
	RepoFailed RepoState = "failed"
	// RepoRemoved was taken off the list by a person. Its folder stays.
	RepoRemoved RepoState = "removed"
)

// AddedRepo is a repository that was added to a conversation.
type AddedRepo struct {
	URL string
	// Branch is empty for the pattern's, and Dir until a turn has chosen the folder.
	Branch, Dir string
	State       RepoState
}

// ChangeRepo records what has become of a repository. turn is empty unless a turn made the change.
func (tx *Tx) ChangeRepo(ctx context.Context, id chat.ConversationID, turn chat.TurnID, r AddedRepo) error {
	return tx.addRepoChange(ctx, addRepoChangeParams{
		ID: NewID(), ConversationID: id, TurnID: turn, CreatedAt: Now(),
		URL: r.URL, Branch: r.Branch, Dir: r.Dir, State: r.State,
	})
}
