package resource

import (
	"cmp"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// AnswerState is how far a message has come.
type AnswerState string

const (
	// Waiting means that no turn has taken the message yet.
	Waiting AnswerState = "waiting"
	// Running means that its turn has not ended.
	Running AnswerState = "running"
	// Answered means that the agent finished, or that a command gave its result.
	Answered AnswerState = "answered"
	// Failed is every other outcome.
	Failed AnswerState = "failed"
)

// Answer is what has become of one message.
type Answer struct {
	Conversation chat.ConversationID `json:"conversation"`
	Message      chat.MessageID      `json:"message"`
	State        AnswerState         `json:"state" enum:"waiting,running,answered,failed"`
	Turn         chat.TurnID         `json:"turn,omitempty"`

	Text   string  `json:"text" doc:"The answer so far, or a command's result."`
	Final  string  `json:"final" doc:"The end of the text, from the last tool call that words followed."`
	Result rawJSON `json:"result,omitempty" doc:"The JSON that it ends in, if that fits the agent's output schema."`

	Files   []event.Attached `json:"files,omitempty"`
	Notices []string         `json:"notices,omitempty"`
	Asks    []string         `json:"asks,omitempty" doc:"The ids of the questions and approvals that the turn waits for."`
	Usage   *event.Usage     `json:"usage,omitempty"`
	Ending  event.Ending     `json:"ending,omitempty" doc:"Absent until a turn has ended."`
	Say     string           `json:"say,omitempty" doc:"Why it failed, or why it is waiting."`
}

// Over reports whether the message has had its outcome.
func (a Answer) Over() bool { return a.State == Answered || a.State == Failed }

// Tracker works out a message's Answer from its conversation's events.
type Tracker struct {
	answer Answer
	// Summary is that of the message's turn.
	Summary event.Summary
	// lastCall is where the text stood at the newest tool call, and finalFrom at the newest that words followed.
	lastCall, finalFrom int
}

// Track begins before the first event about a message.
func Track(conversation chat.ConversationID, message chat.MessageID) *Tracker {
	return &Tracker{answer: Answer{Conversation: conversation, Message: message, State: Waiting}}
}

// Over reports whether the message has had its outcome.
func (t *Tracker) Over() bool { return t.answer.Over() }

// Add takes the conversation's next event, and reports whether it concerns the message.
func (t *Tracker) Add(e event.Event) bool {
	if t.Over() {
		return false
	}
	switch b := e.Body.(type) {
	case event.Message:
		if b.ID == t.answer.Message && e.Turn != t.answer.Turn {
			t.restart()
			t.answer.State, t.answer.Turn = Running, e.Turn
		}
	case event.Reply:
		if b.To == t.answer.Message {
			t.addReply(b)
		}
		return b.To == t.answer.Message
	}
	if t.answer.Turn == "" || e.Turn != t.answer.Turn {
		return false
	}
	t.addToTurn(e)
	return true
}

func (t *Tracker) restart() { *t = *Track(t.answer.Conversation, t.answer.Message) }

func (t *Tracker) addReply(r event.Reply) {
	switch {
	case r.Waiting:
		t.answer.Say = r.Text
	case r.Done:
		t.answer.State, t.answer.Say = Answered, ""
		t.answer.Text, t.answer.Final = r.Text, r.Text
	default:
		t.answer.State, t.answer.Say = Failed, r.Text
	}
}

func (t *Tracker) addToTurn(e event.Event) {
	t.Summary.Add(e)
	switch b := e.Body.(type) {
	case event.ToolStarted:
		if t.Summary.Len() > t.lastCall {
			t.finalFrom = t.lastCall
		}
		t.lastCall = t.Summary.Len()
	case event.Retract:
		t.lastCall = min(t.lastCall, t.Summary.Len())
		t.finalFrom = min(t.finalFrom, t.lastCall)
	case event.Asked:
		t.answer.Asks = append(t.answer.Asks, b.ID)
	case event.Decided:
		t.answer.Asks = slices.DeleteFunc(t.answer.Asks, func(id string) bool { return id == b.ID })
	case event.TurnEnded:
		t.end(b)
	}
}

func (t *Tracker) end(b event.TurnEnded) {
	t.answer.State, t.answer.Ending = Failed, b.Ending
	switch b.Ending {
	case event.Retried:
		t.restart()
	case event.Answered:
		t.answer.State = Answered
	}
	t.answer.Say, t.answer.Asks = b.Say, nil
}

// Answer is the answer as it stands.
func (t *Tracker) Answer() Answer {
	a, sum := t.answer, &t.Summary
	if a.Turn == "" {
		return a
	}
	a.Text = sum.Text()
	a.Final = cmp.Or(strings.TrimSpace(a.Text[t.lastCall:]), strings.TrimSpace(a.Text[t.finalFrom:]))
	a.Files, a.Notices, a.Usage = sum.Files, sum.Notices, sum.Usage
	if sum.Result != nil && sum.Result.Fits {
		a.Result = sum.Result.Value
	}
	return a
}
