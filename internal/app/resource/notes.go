package resource

import (
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/note"
)

// Note is something that agents are told in later threads.
type Note struct {
	ID         string        `json:"id"`
	Text       string        `json:"text"`
	Kind       note.Kind     `json:"kind" enum:"person,channel,repository" doc:"What it belongs to."`
	About      string        `json:"about" doc:"The name of that."`
	Repository string        `json:"repository,omitempty" doc:"The repository's address."`
	Audience   note.Audience `json:"audience" enum:"author,members,team,outsiders" doc:"Who read where it was written."`
	SeenBy     string        `json:"seen_by" doc:"Who can come to read it, in words."`

	Author       string              `json:"author" doc:"Who last wrote its text, or accepted an agent's."`
	Source       note.Source         `json:"source" enum:"command,proposal,api" doc:"The console counts as the API."`
	Surface      chat.Surface        `json:"surface"`
	Conversation chat.ConversationID `json:"conversation,omitempty" doc:"Where it was written. That may be erased."`
	Written      time.Time           `json:"written"`
}

// Notes is a list of notes.
type Notes struct {
	Notes []Note `json:"notes" nullable:"false"`
	Next  string `json:"next,omitempty" doc:"Give this as after, for the next page."`
}

// NewNote is a note to add.
type NewNote struct {
	Text       string `json:"text"`
	Repository string `json:"repository,omitempty" doc:"Makes it the team's note for that repository, and not your own."`
}

// NoteText is a note's new text.
type NoteText struct {
	Text string `json:"text"`
}
