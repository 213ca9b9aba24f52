// Package forgetest holds the contract suite that every forge passes, and the Host by which a test plays the people and
// the CI of any forge.
package forgetest

import (
	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
)

// User is a login.
type User string

// Ana can write to every repository, and Eve can only read.
const (
	Ana User = "ana"
	Eve User = "eve"
)

// Trunk is the default branch of every repository.
const Trunk = "trunk"

// Host is one private repository that the app may work in. Each method fails the test if the forge refuses, and
// returns once the forge's API shows the change. The webhooks that the change causes may come later.
type Host interface {
	// URL is the repository's, as a surface.Forge takes it. It does not end in .git.
	URL() string
	// Another makes a second repository of the same owner, with one commit on Trunk.
	Another(name string) Host
	// PersonID is how the forge's surface knows a user.
	PersonID(of User) chat.PersonID
	Traits() Traits

	// Push makes a commit, and returns its id.
	Push(by User, c Commit) string
	OpenIssue(by User, title, body string, labels ...string) (number int64)
	OpenPull(by User, p Pull) (number int64)
	// Comment adds to the timeline of a pull request or an issue.
	Comment(by User, number int64, body string)
	// Review submits a review of a pull request's head.
	Review(by User, number int64, r Review)
	// Reply answers in the review thread whose first comment has the text `to`.
	Reply(by User, number int64, to, body string)
	// SetCheck reports as CI does. A second call for the same commit and name is a new run of that check.
	SetCheck(c Check)
	Merge(by User, number int64)
	Close(by User, number int64)

	// Tip is a branch's newest commit, or empty if there is no such branch.
	Tip(branch string) string
	// Pulls lists the pull requests in any state, the oldest first.
	Pulls() []Pull
	// Posts lists the app's comments and reviews on a pull request or an issue, the oldest first.
	// A review that has no text is left out.
	Posts(number int64) []Post
	// Pinged reports whether something that the app wrote has mentioned Eve.
	Pinged() bool
}

// Traits are what not every forge has.
type Traits struct {
	// Ranges is set if a comment can be on several lines. Without it, a comment is on the last of its lines.
	Ranges bool
	// Logs is set if the forge keeps the Log of a Check.
	Logs bool
	// Resolves is set if the app can resolve a review thread.
	Resolves bool
	// SlowPage is set on a forge that is slow to fill. It is the size of the adapter's pages, and the suite makes only as
	// many comments and files as cross one.
	SlowPage int
}

// Commit writes files, by their paths. A Branch that is not there begins at Trunk.
type Commit struct {
	Branch string
	Files  map[string]string
}

// Pull is a pull request. An empty Base is Trunk.
type Pull struct {
	Title, Body, Head, Base string
	Draft                   bool

	// Only Pulls sets these.
	Number int64
	State  forge.State
}

// Review is a person's review. An empty Verdict is forge.Commented.
type Review struct {
	Verdict  forge.Verdict
	Body     string
	Comments []LineComment
}

// LineComment is a comment on lines of the diff.
type LineComment struct {
	Lines forge.Lines
	Body  string
}

// Check is one run of a check.
type Check struct {
	Commit, Name string
	State        forge.CheckState
	Summary      string
	// Log is the end of the log, and Filler the number of bytes of dull lines before it.
	// A check with no Log is a commit's status, as a CI outside the forge sets.
	Log    string
	Filler int64
}

// Post is a comment or a review as the forge stores it, with its hidden tag.
type Post struct {
	Body string
	// Verdict is set on a review, and Lines on a comment on lines.
	Verdict forge.Verdict
	Lines   forge.Lines
	// ReplyTo is the text of the first comment in the review thread, if the post is not that comment.
	ReplyTo string
}
