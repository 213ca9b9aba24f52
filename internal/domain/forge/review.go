package forge

import (
	"time"

	"parley/internal/domain/chat"
)

// Comment is a comment on a timeline or on lines, or the text of a review.
type Comment struct {
	// ID is the one that the forge's surface gives the same comment as a message.
	ID     chat.MessageID
	Author chat.Person
	// Body is what a person sees of it.
	Body string
	Link string
	// At is when others could first see it, which for a comment in a review is when that was submitted.
	At time.Time
	// MentionsApp is set if the forge's surface takes the comment as a message to the app.
	MentionsApp bool
	// Address is where an answer to it is posted, through the forge's own surface.
	Address chat.Address
	// Files are attached to it. The forge is their surface.Fetcher.
	Files []chat.File

	// Verdict is set only on a review.
	Verdict Verdict

	// The rest is set only on a comment on lines. Thread is the id of the first comment in its review thread.
	Thread chat.MessageID
	Lines  Lines
	Hunk   string
	// Outdated means that the lines have changed since. Lines then has their original numbers.
	Outdated bool
	Resolved bool
}

// Lines is a range of a file in a diff. First and Last are equal for one line, and 0 for the whole file.
type Lines struct {
	Path        string
	First, Last int
	// Old is set for lines of the file as it was before the change.
	Old bool
}

// Verdict is what a review decides.
type Verdict string

// A review that was dismissed counts as Commented.
const (
	Commented        Verdict = "commented"
	Approved         Verdict = "approved"
	ChangesRequested Verdict = "changes_requested"
)

// AboutDismissal says what a post is whose text is the reason for dismissing a person's review.
func AboutDismissal(reviewer string) string {
	return "It dismisses a review by " + reviewer + ", whose verdict no longer holds."
}

// NewReview is a review to post. Each of its comments must be on lines of the diff.
type NewReview struct {
	// Key tags the review, as a post's does, so that a second try adds nothing.
	Key      string
	Commit   string
	Verdict  Verdict
	Text     chat.View
	Comments []NewComment
}

// NewComment is a review's comment on lines.
type NewComment struct {
	Lines Lines
	// Body is Markdown.
	Body string
	// Suggestion, unless it is nil, is text to put in place of the lines.
	Suggestion *string
}
