package resource

import (
	"time"

	"parley/internal/domain/chat"
)

// Forgotten names a conversation that is gone.
type Forgotten struct {
	ID chat.ConversationID `json:"id"`
	// Copies is never nil.
	Copies []string `json:"copies" doc:"What may still hold a copy, and was not erased."`
}

// MaxText is the most bytes in one message.
const MaxText = 256 << 10

// Receipt says that a message is stored, and where to read on for its answer.
type Receipt struct {
	ID      chat.ConversationID `json:"id" doc:"The conversation."`
	Message chat.MessageID      `json:"message" doc:"The message, as its events name it."`
	After   int64               `json:"after" doc:"No event about the message has this number or a lower one."`
	Answer  *Answer             `json:"answer,omitempty" doc:"Present if the request had wait."`
}

// Stopped is the result of a stop.
type Stopped struct {
	Stopped bool `json:"stopped" doc:"False when no turn was running or waiting for room."`
}

// Thread is a line in the list of conversations.
type Thread struct {
	ID      chat.ConversationID `json:"id"`
	Surface chat.Surface        `json:"surface"`
	Place   string              `json:"place,omitempty"`
	Link    string              `json:"link,omitempty" doc:"Its thread, if it lives on a surface."`
	Agent   string              `json:"agent"`
	Turn    string              `json:"turn,omitempty" doc:"The latest turn: running, or how it ended."`
	State   string              `json:"state" enum:"running,waiting,warm,asleep"`
	Speaker string              `json:"speaker,omitempty" doc:"Who started that turn."`
	Started time.Time           `json:"started"`
	Updated time.Time           `json:"updated"`
}

// Page is part of the list of conversations.
type Page struct {
	Threads []Thread            `json:"threads" nullable:"false"`
	Next    chat.ConversationID `json:"next,omitempty" doc:"Pass it as after for the next page."`
}

// Conversation is a thread in full.
type Conversation struct {
	Thread
	Budget    Budget `json:"budget"`
	WatchOnly bool   `json:"watch_only" doc:"Set when it lives on a surface, or takes no follow-up."`
	LastEvent int64  `json:"last_event"`
}

// Start is the body that begins a conversation.
type Start struct {
	Agent string   `json:"agent"`
	Text  string   `json:"text"`
	Repos []string `json:"repos,omitempty" doc:"Repositories to add: OWNER/NAME or a URL, with #BRANCH if need be."`
	Files []string `json:"files,omitempty" doc:"The ids of uploads."`
	Model string   `json:"model,omitempty" doc:"The conversation's model from its next turn on, as with !model."`
}

// Message is the body that continues a conversation.
type Message struct {
	Text  string   `json:"text"`
	Agent string   `json:"agent,omitempty" doc:"If given, the conversation must be with this agent."`
	Repos []string `json:"repos,omitempty" doc:"Repositories to add: OWNER/NAME or a URL, with #BRANCH if need be."`
	Files []string `json:"files,omitempty" doc:"The ids of uploads."`
	Model string   `json:"model,omitempty" doc:"The conversation's model from its next turn on, as with !model."`
}

// Cap is the body that changes a conversation's budget.
type Cap struct {
	Cap float64 `json:"cap" minimum:"0" maximum:"1e9" doc:"In US dollars. 0 returns to the agent's budget.session."`
}
