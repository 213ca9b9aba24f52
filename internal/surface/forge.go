package surface

import (
	"context"

	"parley/internal/domain/chat"
)

// Completer can look up what a delivery leaves out, once it is known to be wanted.
type Completer interface {
	// Complete fills in a message's Work.
	Complete(ctx context.Context, m *chat.Inbound) error
	// Paths lists the files that an occurrence changes.
	Paths(ctx context.Context, o chat.Occurrence) ([]string, error)
}

// Forge hosts repositories, which it knows by their URLs.
type Forge interface {
	Hosts(repository string) bool
	IsPublic(ctx context.Context, repository string) (bool, error)
	// IssueToken makes a token for one repository, which is good for 45 minutes at least.
	IssueToken(ctx context.Context, repository string, write bool) (token string, err error)
	Revoke(ctx context.Context, token string) error
	// OpenPullRequest opens a pull request, and returns its link.
	OpenPullRequest(ctx context.Context, repository string, p PullRequest) (string, error)
}

// PullRequest is a pull request. An empty Base is the default branch.
type PullRequest struct {
	Title, Head, Base string
	Draft             bool
	Text              chat.View
}
