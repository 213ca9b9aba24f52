package resource

import (
	"maps"
	"net/url"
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
	Title   string              `json:"title,omitempty" doc:"From its first message that is neither held nor private."`
	Surface chat.Surface        `json:"surface"`
	Place   string              `json:"place,omitempty"`
	Link    string              `json:"link,omitempty" doc:"Its thread, if it lives on a surface."`
	Agent   string              `json:"agent"`
	Turn    string              `json:"turn,omitempty" doc:"The latest turn: running, or how it ended."`
	State   string              `json:"state" enum:"running,waiting,warm,asleep"`
	Speaker string              `json:"speaker,omitempty" doc:"Who started that turn."`
	Started time.Time           `json:"started"`
	Updated time.Time           `json:"updated" doc:"Its last activity."`

	Parent chat.ConversationID `json:"parent,omitempty" doc:"Set on a child: the conversation that it works for."`

	Repos    []string `json:"repos,omitempty" doc:"Its repositories, as OWNER/NAME."`
	Pulls    []Pull   `json:"pulls,omitempty" doc:"The pull requests that it has opened."`
	WaitsFor string   `json:"waits_for,omitempty" doc:"Who is to answer a question or decide an approval."`
	NeedsMe  bool     `json:"needs_me,omitempty" doc:"Set if that is the caller."`
}

// Pull is a pull request that a conversation has opened.
type Pull struct {
	Repo   string `json:"repo"`
	Number int64  `json:"number"`
	State  string `json:"state"`
	Link   string `json:"link,omitempty"`
}

// View is a part of the list of conversations, by how they stand.
type View string

// The views.
const (
	NeedsMeView View = "needs_me"
	AskingView  View = "asking"
	RunningView View = "running"
	FailedView  View = "failed"
)

// Views lists every view.
var Views = []View{NeedsMeView, AskingView, RunningView, FailedView}

// Filter narrows the list of conversations. What is left empty lets all through.
type Filter struct {
	Query   string `query:"q" doc:"The starts of words in the title or the place, an id, or a pull request's number."`
	View    View   `query:"view" doc:"needs_me, asking (anyone), running or failed. The first two ignore days."`
	Agent   string `query:"agent"`
	Surface string `query:"surface"`
	Repo    string `query:"repo" doc:"A part of a repository's name."`
}

// Values is the filter as the query of an address.
func (f Filter) Values() url.Values {
	values := url.Values{"q": {f.Query}, "view": {string(f.View)}, "agent": {f.Agent}, "surface": {f.Surface}}
	values.Set("repo", f.Repo)
	maps.DeleteFunc(values, func(_ string, given []string) bool { return given[0] == "" })
	return values
}

// Page is part of the list of conversations.
type Page struct {
	Threads []Thread `json:"threads" nullable:"false"`
	Next    string   `json:"next,omitempty" doc:"Pass it as after for the next page."`
}

// Conversation is a thread in full.
type Conversation struct {
	Thread
	Budget    Budget `json:"budget"`
	WatchOnly bool   `json:"watch_only" doc:"Set when it lives on a surface, or takes no follow-up."`
	LastEvent int64  `json:"last_event"`

	Children []Child `json:"children,omitempty" doc:"Its newest 40. They share its budget, which counts their spend."`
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
