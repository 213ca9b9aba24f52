package store

// CommentState is what has become of a comment on a pull request that is tied to a conversation.
type CommentState string

const (
	// CommentHanded is for the tied conversation, which has not dealt with it yet.
	CommentHanded CommentState = "handed"
	// CommentDone was for the tied conversation, and needs nothing more.
	CommentDone CommentState = "done"
	// CommentLeft is not for the tied conversation.
	CommentLeft CommentState = "left"
)

// Switch is a conversation's own choice, or empty for its agent's.
type Switch string

// The choices.
const (
	On  Switch = "on"
	Off Switch = "off"
)
