package event

import (
	"parley/internal/domain/chat"
	"parley/internal/domain/fault"
)

// TurnStarted opens a turn.
type TurnStarted struct {
	Speaker chat.Person `json:"speaker"`
}

// Message is a person's message that the turn answers, given at its start or while it ran.
type Message struct {
	ID     chat.MessageID `json:"id"`
	Sender chat.Person    `json:"sender"`
	Text   string         `json:"text"`
}

// Text continues the answer.
type Text struct {
	Text string `json:"text"`
}

// Retract takes back the end of the answer, as when a model call is cut and made again.
type Retract struct {
	// Bytes counts UTF-8 bytes.
	Bytes int `json:"bytes"`
	// Remark is set when the words were about the agent's progress. They follow as a Remark.
	Remark bool `json:"remark,omitempty"`
}

// ToolStarted is the beginning of a tool call.
type ToolStarted struct {
	ID string `json:"id"`
	// Name is Shell, Edit, Read or Fetch for a runtime's built-in tool of that sort, else the tool's own name.
	Name string `json:"name"`
	// Detail is what the call acts on: a command, a path, a URL.
	Detail string `json:"detail,omitempty"`
	// Parent is set when a subagent makes the call. It is the ID of the call that started the subagent.
	Parent string `json:"parent,omitempty"`
	// Arguments leaves out what Edits shows.
	Arguments []CallArgument `json:"arguments,omitempty"`
	Edits     []FileEdit     `json:"edits,omitempty"`
}

// CallArgument is one member of a tool call's input. A value that is no string is given as JSON.
type CallArgument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// FileEdit is what a tool call changes in one file.
type FileEdit struct {
	Path string `json:"path"`
	// Diff is the hunks of a unified diff. Where a call gives only a piece of the file, lines count from that piece.
	Diff string `json:"diff"`
}

// The sorts of built-in tool, named alike on every runtime.
const (
	Shell = "shell"
	Edit  = "edit"
	Read  = "read"
	Fetch = "fetch"
)

// ToolEnded is the result of the call with the same ID. The log keeps the start and the end of a long output.
type ToolEnded struct {
	ID     string `json:"id"`
	Output string `json:"output,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Edits, if it is set, says better than the call's own what has changed.
	Edits []FileEdit `json:"edits,omitempty"`
}

// Notice is a line by Parley that is shown with the answer.
type Notice struct {
	Text string `json:"text"`
}

// TurnEnded closes a turn.
type TurnEnded struct {
	Ending Ending `json:"ending"`
	// Say is the sentence that people read, for any ending but Answered.
	Say string `json:"say,omitempty"`
	// Cause is set if the turn failed because of the provider or the agent's program.
	Cause fault.Cause `json:"cause,omitempty"`
	// Next is set if the turn has started children. It is the id of the message whose turn will sum up their results.
	Next chat.MessageID `json:"next,omitempty"`
}

// Ending is how a turn ended.
type Ending string

const (
	// Answered means that the agent finished.
	Answered Ending = "answered"
	// Interrupted means that a newer message took over.
	Interrupted Ending = "interrupted"
	// Stopped means that a person stopped the turn.
	Stopped Ending = "stopped"
	// StepLimit means that the agent had made as many model calls as one turn may.
	StepLimit Ending = "step_limit"
	// BudgetHit means that a budget is spent.
	BudgetHit Ending = "budget_hit"
	// Failed means that the runtime or the provider could not go on.
	Failed Ending = "failed"
	// Stuck means that the agent was silent for too long.
	Stuck Ending = "stuck"
	// Shutdown means that the server stopped and could not wait for the turn.
	Shutdown Ending = "shutdown"
	// Lost means that the server died after the turn had reached the model.
	Lost Ending = "lost"
	// Retried means that the server died before the turn had reached the model, so its messages get a new turn.
	Retried Ending = "retried"
)

// Continuable reports whether a turn with this ending was cut short of work that people still want.
func (e Ending) Continuable() bool { return e == Shutdown || e == Lost || e == StepLimit }

// One of these closes the words of such an ending.
const (
	SayContinue = `Reply "continue" to keep it going.`
	// SayAgain is for a private turn, of which the agent keeps nothing.
	SayAgain = "Please send your message again."
)

// Reply is Parley's own answer to a message, outside any turn.
type Reply struct {
	To   chat.MessageID `json:"to"`
	Text string         `json:"text"`
	// Waiting is set when the message is still to get a turn.
	Waiting bool `json:"waiting,omitempty"`
	// Done is set when the message was a command, and this is its result.
	Done bool `json:"done,omitempty"`
}

// Undone says that the agent's memory and files are as they were before a turn.
type Undone struct {
	Turn chat.TurnID `json:"turn"`
	By   chat.Person `json:"by"`
}

func (Undone) Kind() Kind      { return "undone" }
func (TurnStarted) Kind() Kind { return "turn_started" }
func (Message) Kind() Kind     { return "message" }
func (Text) Kind() Kind        { return "text" }
func (Retract) Kind() Kind     { return "retract" }
func (ToolStarted) Kind() Kind { return "tool_started" }
func (ToolEnded) Kind() Kind   { return "tool_ended" }
func (Notice) Kind() Kind      { return "notice" }
func (TurnEnded) Kind() Kind   { return "turn_ended" }
func (Reply) Kind() Kind       { return "reply" }
