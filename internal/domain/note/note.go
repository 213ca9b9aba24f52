// Package note has what people ask agents to keep between threads, and the rule for where each note may be read.
package note

import (
	"time"

	"parley/internal/domain/chat"
)

// Kind says what a note belongs to.
type Kind string

// The kinds.
const (
	Personal   Kind = "person"
	Channel    Kind = "channel"
	Repository Kind = "repository"
)

// Source says how a note got its text.
type Source string

// The sources. A proposal is an agent's words, which the author accepted.
const (
	Command  Source = "command"
	Proposal Source = "proposal"
	API      Source = "api"
)

// Note is one thing to remember.
type Note struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
	// URL and Name are its repository's, if it belongs to one.
	URL  string `json:"url,omitempty"`
	Name string `json:"name,omitempty"`

	// Author last wrote its text. Identity is theirs, and empty once their account has been removed.
	Author   chat.Person   `json:"author"`
	Identity chat.Identity `json:"identity"`
	Source   Source        `json:"source"`
	// From is where the text was written, as that place was then. Conversation may have been erased since.
	From         Place               `json:"from"`
	Conversation chat.ConversationID `json:"conversation,omitempty"`
	WrittenAt    time.Time           `json:"written_at"`
}

// Place is a channel, with what is known of its readers. The zero Place is in no channel, and open to the team.
type Place struct {
	Surface chat.Surface `json:"surface,omitempty"`
	Channel string       `json:"channel,omitempty"`
	// Thread is set only on a thread that has fewer readers than its channel.
	Thread string `json:"thread,omitempty"`
	Name   string `json:"name,omitempty"`

	// Direct is a DM with nobody from outside in it.
	Direct bool `json:"direct,omitempty"`
	// Private is true unless the whole team can read the place. Guessed says that the surface did not tell.
	Private bool `json:"private,omitempty"`
	Guessed bool `json:"guessed,omitempty"`
	// Outsiders is true on a public repository, and in a channel that is shared with another organisation.
	Outsiders bool `json:"outsiders,omitempty"`
	// Forge is true if the channel is a repository's issues and pull requests.
	Forge bool `json:"forge,omitempty"`
}

// SameChannel reports whether two places are in one channel.
func (p Place) SameChannel(other Place) bool {
	return p.Channel != "" && p.Surface == other.Surface && p.Channel == other.Channel
}

// isPublic reports whether anyone at all can read the place. A shared channel has only its own outsiders.
func (p Place) isPublic() bool { return p.Forge && p.Outsiders && !p.Private }

// list tells apart the sets of notes that have a limit each.
type list struct {
	kind     Kind
	url      string
	identity chat.Identity
	from     Place
}

func (n Note) list() list {
	l := list{kind: n.Kind, url: n.URL}
	switch from := n.From; {
	case from.Direct:
		l.identity = n.Identity
	case from.Private, from.Outsiders, n.Kind == Channel:
		l.from = from
		l.from.Name, l.from.Guessed = "", false
	}
	return l
}

// SameList reports whether two notes belong to the same thing and have the same audience. So a limit never counts
// a note that the writer cannot see.
func (n Note) SameList(other Note) bool { return n.list() == other.list() }
