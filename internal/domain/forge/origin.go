package forge

import "parley/internal/domain/chat"

// Origin is how a commit came to a repository.
type Origin struct {
	// Branch is the repository's own branch that the commit was pushed to or merged into, and By is who did that.
	// Both are empty for a fork's commit.
	Branch string
	By     chat.Person
	// Pull is the open pull request from that branch, or the one from a fork whose head the commit is. It may be 0.
	Pull int64
}
