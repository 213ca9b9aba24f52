package surface

import (
	"context"
	"errors"
	"io"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
)

// Completer can look up what a delivery leaves out, once it is known to be wanted.
type Completer interface {
	// Complete fills in a message's Work.
	Complete(ctx context.Context, m *chat.Inbound) error
	// Paths lists the files that an occurrence changes.
	Paths(ctx context.Context, o chat.Occurrence) ([]string, error)
}

// Forge hosts repositories, which it knows by their URLs. Its methods fail as a Surface's do, and each forge passes the
// suite in forgetest.
type Forge interface {
	Hosts(repository string) bool
	// IsPublic reports whether everyone can read a repository, and HasOutsiders whether anyone outside the team can read
	// its pull requests. Ask the first before showing what it holds, and the second before writing there.
	IsPublic(ctx context.Context, repository string) (bool, error)
	HasOutsiders(ctx context.Context, repository string) (bool, error)
	// IssueToken gives a token for a repository, which is good for 45 minutes at least. It is as narrow as the forge
	// can make it, which on Gitea is not at all.
	IssueToken(ctx context.Context, repository string, write bool) (token string, err error)
	Revoke(ctx context.Context, token string) error

	ForgeAuthors
	ForgeReader
	ForgeWriter
}

// ForgeAuthors gives the names and addresses by which a forge knows who made a commit.
type ForgeAuthors interface {
	Committer(ctx context.Context, repository string) (forge.Author, error)
	// CoAuthor has an address that gives away none of the person's own.
	CoAuthor(ctx context.Context, repository string, who chat.PersonID) (forge.Author, error)
}

// ErrNoLog means that the forge holds no log of a check, as when the check runs elsewhere.
var ErrNoLog = errors.New("the forge holds no log of this check")

// ForgeReader reads pull requests and issues. What is not there is Refused.
type ForgeReader interface {
	PullRequest(ctx context.Context, pull forge.Item) (forge.PullRequest, error)
	Issue(ctx context.Context, issue forge.Item) (forge.Issue, error)
	// Search lists what fits, the last changed first.
	Search(ctx context.Context, repository string, q forge.Query, page int) (forge.Page[forge.Issue], error)
	Files(ctx context.Context, pull forge.Item, page int) (forge.Page[forge.File], error)

	// Comments lists the timeline of a pull request or an issue, Reviews the reviews that were submitted, and
	// LineComments the comments on lines in those. Each has the oldest first.
	Comments(ctx context.Context, item forge.Item, page int) (forge.Page[forge.Comment], error)
	Reviews(ctx context.Context, pull forge.Item, page int) (forge.Page[forge.Comment], error)
	LineComments(ctx context.Context, pull forge.Item, page int) (forge.Page[forge.Comment], error)

	Checks(ctx context.Context, repository, commit string) ([]forge.Check, error)
	// Log copies a check's whole log without holding it, or fails with ErrNoLog.
	Log(ctx context.Context, repository, checkID string, to io.Writer) error
}

// ForgeWriter changes pull requests. It pings nobody. A comment or a reply is a Post to a forge.Comment's Address.
type ForgeWriter interface {
	// OpenPullRequest returns the one that is open from that branch into that base already, if there is one.
	OpenPullRequest(ctx context.Context, repository string, p forge.NewPullRequest) (forge.PullRequest, error)
	UpdatePullRequest(ctx context.Context, pull forge.Item, u forge.Update) error
	// Review posts a review, and returns its link. If the app has posted one with that Key, it returns that one's.
	Review(ctx context.Context, pull forge.Item, r forge.NewReview) (string, error)
	// Resolve marks a review thread as resolved. It is Refused where the forge has no such call.
	Resolve(ctx context.Context, pull forge.Item, thread chat.MessageID) error
	Merge(ctx context.Context, pull forge.Item, m forge.Merge) error
	Report(ctx context.Context, repository string, r forge.Report) error
}
