package chat

import (
	"slices"
	"time"
)

// Kind says what happened in a thread.
type Kind string

// The kinds that start no turn are kept so that Parley can say why nothing happened.
const (
	Post Kind = "post"
	// Edited is its author's change to the post Of, and has all of that post as it now is. It was sent when the change
	// was made, and each change has an ID of its own.
	Edited Kind = "edit"
	// Deletion removes the post Of. A surface may know no more of it than its channel.
	Deletion Kind = "deletion"
	// Change is any other change to a post, such as a link's preview. Its ID differs from the post's.
	Change Kind = "change"
	// System is a notice by the surface, such as someone joining.
	System Kind = "system"
	// Stop is a press of the surface's own stop button.
	Stop Kind = "stop"
)

// Inbound is one message as an adapter decoded it, without any look-up.
// Every delivery of the same message has the same Thread.Channel and ID.
type Inbound struct {
	Address
	ID     MessageID `json:"id"`
	Kind   Kind      `json:"kind"`
	Sender Person    `json:"sender"`
	SentAt time.Time `json:"sent_at"`
	// Of is the post that an edit or a deletion is about. PostedAt is when an edited post was first sent.
	Of       MessageID `json:"of,omitempty"`
	PostedAt time.Time `json:"posted_at,omitzero"`

	// Text is Markdown. A mention is written as PersonID.Mention, and forwarded content as a quote.
	Text  string `json:"text,omitempty"`
	Files []File `json:"files,omitempty"`
	// Omitted is what people can see in the message, but neither Text nor Files has.
	Omitted []Omission `json:"omitted,omitempty"`

	// About is what the message refers to, such as a line of a diff. The agent gets it as data.
	About string `json:"about,omitempty"`
	Work  Work   `json:"work,omitzero"`
	Place Place  `json:"place,omitzero"`
	// ReposDigest stands for the repositories that a request to the API named, and is empty if it named none.
	ReposDigest string `json:"repos_digest,omitempty"`
	// AskedModel is the model that a request to the API named, if it named one.
	AskedModel string `json:"asked_model,omitempty"`
	// ForSomeAgents is set if that request's token does not reach every agent.
	ForSomeAgents bool `json:"for_some_agents,omitempty"`
	// Public is set where outsiders can read the thread: on a public repository, or in a channel that is shared with
	// another organisation.
	Public bool `json:"public,omitempty"`

	// Mentions lists who is named outside code, quotes and forwarded content, in order, once each.
	Mentions []PersonID `json:"mentions,omitempty"`
	// Leading is set when the text opens with Mentions[0].
	Leading bool `json:"leading,omitempty"`

	// Direct is set in a DM between one person and the app.
	Direct bool `json:"direct,omitempty"`
	// Root is set on the post that begins a thread.
	Root bool `json:"root,omitempty"`
	// Main is set on a top-level post where those make up one lasting thread.
	Main bool `json:"main,omitempty"`
	// RootAuthor wrote the thread's root, where the surface says so.
	RootAuthor PersonID `json:"root_author,omitempty"`
	// RepliesTo wrote the message that this one answers, on surfaces with such replies.
	RepliesTo PersonID `json:"replies_to,omitempty"`

	// Zone is the name of the sender's time zone, where the surface says so.
	Zone string `json:"zone,omitempty"`
	// Scheduled is set on the message of a schedule's run, whose conversation takes replies.
	Scheduled bool `json:"scheduled,omitempty"`

	// Leaked is set by the inbox on a message that held a key. Its text is gone.
	Leaked bool `json:"leaked,omitempty"`

	// FollowUp is set on a message that Parley sends by itself, as about a pull request. Sender is then who asked for
	// that work, and pays for the turn, but wrote none of the message.
	FollowUp FollowUp `json:"follow_up,omitzero"`

	// Child is set on a message for a child, to its name. Address is then its parent's.
	Child string `json:"child,omitempty"`

	// Late is set on a message that was caught up or delivered by a retry.
	Late bool `json:"late,omitempty"`
}

// EditedPost is the post that an edit has left. It counts as sent when the edit was, and keeps PostedAt.
func (m Inbound) EditedPost() Inbound {
	m.Kind, m.ID, m.Of = Post, m.Of, ""
	return m
}

// WithContentOf is m with all that an edit can change taken from another message.
func (m Inbound) WithContentOf(other Inbound) Inbound {
	m.Text, m.Files, m.Omitted = other.Text, other.Files, other.Omitted
	m.Mentions, m.Leading = other.Mentions, other.Leading
	return m
}

// SameContent reports whether two states of a message give the agent the same. A file's address may change by itself.
func (m Inbound) SameContent(other Inbound) bool {
	sameFile := func(a, b File) bool { return a.Name == b.Name && a.Size == b.Size }
	return m.Text == other.Text && slices.EqualFunc(m.Files, other.Files, sameFile) &&
		slices.Equal(m.Omitted, other.Omitted)
}

// Omission is a part of a message that cannot reach the agent, in Parley's own words: "a poll", "Teams does not show
// polls to bots".
type Omission struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// AddOmission names each omission of a message once.
func AddOmission(all []Omission, what, why string) []Omission {
	o := Omission{What: what, Why: why}
	if slices.Contains(all, o) {
		return all
	}
	return append(all, o)
}

// Mention is how Inbound.Text names a person.
func (p PersonID) Mention() string { return "<@" + string(p) + ">" }

// File is an attachment that has not been fetched. The sender chose its name, type and size.
type File struct {
	// Ref lets the adapter fetch the file.
	Ref  string `json:"ref"`
	Name string `json:"name,omitempty"`
	Type string `json:"type,omitempty"`
	Size int64  `json:"size,omitempty"`

	// Address is set where anyone who has it can download the file until it Expires. Ref then only names the file.
	// The address is a secret, so it is stored sealed and apart from the message.
	Address string    `json:"-"`
	Expires time.Time `json:"expires,omitzero"`
}
