package runtime

import (
	"encoding/json"
	"math"
	"time"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
)

// Event is something that happened in a turn. Each one counts as a sign of life, so a mere heartbeat is not one.
type Event interface{ isEvent() }

// Text continues the answer.
type Text struct {
	Text string
	// Opens is set on the first piece of each passage, which starts a new paragraph.
	Opens bool
	// Remark is set on each piece of a passage that the model itself marks as being about its progress.
	Remark bool
}

// Todos is the agent's whole to-do list, each time that it changes.
type Todos event.Todos

// Retract takes back the last Passages of text, because the model call that wrote them is being made again.
type Retract struct{ Passages int }

// Thinking is progress with nothing to show: reasoning, a tool call being written, a subagent's words.
type Thinking struct{}

// Woken says that an agent which had stopped to wait for its background work goes on. Like a tool call, that shows
// the words before it to have been about its progress.
type Woken struct{}

// Sleeping says how long the tool call with that ID means to wait.
type Sleeping struct {
	ID  string
	For time.Duration
}

// MaxCommand is how long a command may run.
const MaxCommand = 2 * time.Hour

// The names of tool calls that the policy does not decide.
const (
	// SubagentTool lasts while a subagent works, and is the Parent of that subagent's calls.
	SubagentTool = "Agent"
	SleepTool    = "sleep"
)

// Note marks words that an adapter sends to the agent as Parley's own.
func Note(text string) string { return "<parley-note>\n" + text + "\n</parley-note>" }

// ToolStarted is the beginning of a tool call.
type ToolStarted event.ToolStarted

// ToolEnded is a tool call's result. A turn that is cut short may end without one.
type ToolEnded event.ToolEnded

// ModelCall is a model call as the program counts it. It matters only on a plan, whose calls pass no gateway.
type ModelCall struct {
	Model  string
	Tokens event.Tokens
}

// Allowances is how much of a plan is used.
type Allowances []event.Allowance

// With adds a window. It leaves out a reset that cannot be in seconds, since the log could not hold that time.
func (a Allowances) With(minutes int, used float64, reset int64) Allowances {
	w := event.Allowance{Minutes: minutes, Used: used}
	if reset > 0 && reset <= math.MaxUint32 {
		w.ResetsAt = time.Unix(reset, 0)
	}
	return append(a, w)
}

// ContextSize is how many tokens the model's context holds.
type ContextSize int64

// Steered says that the agent has read the oldest of its unread steers.
type Steered struct{}

// Remembered says that the conversation, with this turn's prompt, can now be resumed from Memory.
// It comes in a session's first turn that gets so far, and again if the value changes.
type Remembered struct{ Memory string }

// PermissionRequest asks whether one of the program's own tools may be called. The call waits until Answer, which any
// goroutine may call, once. With an error it is not made, and the model is given the text where the protocol allows.
type PermissionRequest struct {
	// Tool is one of the sorts in package event, and Arguments a JSON object.
	Tool      string
	Arguments json.RawMessage
	Answer    func(refusal error)
}

// QuestionRequest has questions for people. Answer is as in Wants, and takes the answers to each.
type QuestionRequest struct {
	Questions []Question
	Answer    func(answers [][]string, refusal error)
}

// Question is answered in words if it has no choices.
type Question struct {
	Text    string
	Choices []string
	// Several lets more than one be chosen.
	Several bool
}

// Offer adds a choice, with what it means.
func (q *Question) Offer(label, meaning string) {
	q.Choices = append(q.Choices, label)
	if meaning != "" {
		q.Text += "\n• " + label + ": " + meaning
	}
}

// Done ends a turn. With no field set, the agent finished its answer.
type Done struct {
	Interrupted bool
	Failure     *Failure
	// Leftovers is set when a tool or a subagent may still be running, which only Close will end.
	Leftovers bool
}

// Failure is why a turn could not go on.
type Failure struct {
	Cause fault.Cause
	// Err is for the log. It may name paths and hosts.
	Err error
}

func (Text) isEvent()              {}
func (Todos) isEvent()             {}
func (Retract) isEvent()           {}
func (Thinking) isEvent()          {}
func (Woken) isEvent()             {}
func (Sleeping) isEvent()          {}
func (ToolStarted) isEvent()       {}
func (ToolEnded) isEvent()         {}
func (ModelCall) isEvent()         {}
func (Allowances) isEvent()        {}
func (ContextSize) isEvent()       {}
func (Steered) isEvent()           {}
func (Remembered) isEvent()        {}
func (PermissionRequest) isEvent() {}
func (QuestionRequest) isEvent()   {}
func (Done) isEvent()              {}
