// Package chat holds the words that every part of Parley shares, as plain types.
package chat

import "cmp"

// Parley's own identifiers.
type (
	// AgentID is an agent's lasting key in the configuration.
	AgentID string
	// AppID names one connection to a surface: one bot identity with its own rate limits.
	AppID string
	// ConversationID names one agent in one thread.
	ConversationID string
	// TurnID names one run of an agent.
	TurnID string
)

// A surface's identifiers. Only that surface's adapter looks inside them.
type (
	// MessageID is unique within its channel.
	MessageID string
	// PersonID is unique within its surface.
	PersonID string
)

// Surface is the kind of place where people write.
type Surface string

// API is the surface of conversations that programs and the command line start.
// It has no adapter: its readers follow the event log.
const API Surface = "api"

// Rooms is the surface of the console's channels and DMs.
const Rooms Surface = "room"

// Thread is one place on a surface.
type Thread struct {
	Surface Surface `json:"surface"`
	// Workspace is the installation that received the message, never the sender's.
	Workspace string `json:"workspace"`
	Channel   string `json:"channel"`
	ID        string `json:"id"`
}

// Address is where an answer goes.
type Address struct {
	Thread Thread `json:"thread"`
	// Via is whatever else the adapter needs to answer where it was asked: a review
	// thread, an agent session, a service URL. Via is stored in the clear. Where it is set, a post needs no thread id.
	Via string `json:"via,omitempty"`
}

// Person is the verified author of a message.
type Person struct {
	ID   PersonID `json:"id"`
	Name string   `json:"name,omitempty"`
	// Bot is set for apps, for the surface itself, and for an app posting in a person's name.
	Bot bool `json:"bot,omitempty"`
	// Member is set for the owner's own people, as opposed to guests and outsiders.
	Member bool `json:"member,omitempty"`
}

// Shown is what to call the person.
func (p Person) Shown() string { return cmp.Or(p.Name, string(p.ID)) }

// Place describes a channel.
type Place struct {
	// Name is written as people write it, such as "#help". A DM has none.
	Name    string `json:"name,omitempty"`
	Private bool   `json:"private,omitempty"`
	// Outsiders is set when the channel is shared with another organisation, or may be.
	Outsiders bool `json:"outsiders,omitempty"`
	// Guessed is set when the surface did not say who reads the channel, so that the above are only the safe guess.
	Guessed bool `json:"guessed,omitempty"`
	// Apart is set on a thread that has fewer readers than its channel.
	Apart bool `json:"apart,omitempty"`
}

// Branch is the conversation's own branch in each of its repositories.
func (id ConversationID) Branch() string { return "parley/" + string(id) }
