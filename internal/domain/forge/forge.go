// Package forge holds what Parley knows of pull requests and issues, in the same form for every forge.
// All text in it was written by people or programs outside Parley, and reaches an agent only as data.
package forge

import (
	"time"

	"parley/internal/domain/chat"
)

// Item names a pull request or an issue. Repository is its URL.
type Item struct {
	Repository string `json:"repository"`
	Number     int64  `json:"number"`
}

// Page is a part of a long list. Pages are counted from 1.
type Page[T any] struct {
	Items []T
	More  bool
}

// State is where a pull request or an issue stands.
type State string

// Only a pull request can be merged.
const (
	Open   State = "open"
	Closed State = "closed"
	Merged State = "merged"
)

// Issue is an issue, or what a pull request has in common with one.
type Issue struct {
	// Item has the repository's present URL, which differs from the one asked for after a rename.
	Item
	Link, Title string
	// Body is what a person sees of the description.
	Body      string
	Author    chat.Person
	State     State
	IsPull    bool
	Labels    []string
	UpdatedAt time.Time
	// Files are attached to the description. The forge is their surface.Fetcher.
	Files []chat.File
	// Address is where a comment on its timeline is posted, through the forge's own surface. Search may leave it out.
	Address chat.Address
}

// PullRequest is a pull request as it stands.
type PullRequest struct {
	Issue
	Draft bool
	// Head and Base are branches, and Commit and BaseCommit their tips.
	Head, Base         string
	Commit, BaseCommit string
	Fork               bool
	Mergeable          Mergeable
}

// Mergeable says whether a pull request's branches merge.
type Mergeable int

// A forge works this out in the background after each push, and says Unknown until then.
const (
	Unknown Mergeable = iota
	Clean
	Conflicts
)

// File is one file that a pull request changes.
type File struct {
	// OldPath is set if the file was moved.
	Path, OldPath  string
	Status         string
	Added, Removed int
	// Patch has the hunks of a unified diff. It is empty for a binary file, and for one that is too large to show.
	Patch string
}

// Query picks issues or pull requests of one repository. Text is only words to look for, and never a search operator.
type Query struct {
	Text  string
	Pulls bool
	// State is Open, Closed (which takes in Merged), or empty for all.
	State  State
	Labels []string
}

// NewPullRequest is one to open. An empty Base is the default branch.
type NewPullRequest struct {
	Title, Head, Base string
	Draft             bool
	Text              chat.View
}

// Update changes what is not nil.
type Update struct {
	Title, Base   *string
	Text          *chat.View
	Draft, Closed *bool
}

// Merge is how to merge. It fails unless the pull request's head is still Commit.
type Merge struct {
	Commit string
	// Method is merge, squash or rebase.
	Method string
}

// Author is a name and an address in a commit.
type Author struct{ Name, Email string }

// Change says that something has happened in a repository, and not what: whoever cares looks for themselves.
// It has a pull request's Number, a Commit whose checks have changed, or a Branch that was pushed to.
type Change struct {
	Repository     string
	Number         int64
	Commit, Branch string
}
