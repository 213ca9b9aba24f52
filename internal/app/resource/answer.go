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
	// Running means that its turn has not ended, or has started children whose results are still to be summed up.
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
	// followed is the message itself, or the one that continues it with the results of children.
	followed chat.MessageID
	// earlierFiles and earlierNotices are those of the turns that started children.
	earlierFiles   []event.Attached
	earlierNotices []string
	// Summary is that of the followed message's turn.
	Summary event.Summary
	// lastCall is where the text stood at the newest tool call, and finalFrom at the newest that words followed.
	lastCall, finalFrom int
}

// Track begins before the first event about a message.
func Track(conversation chat.ConversationID, message chat.MessageID) *Tracker {
	return &Tracker{answer: Answer{Conversation: conversation, Message: message, State: Waiting}, followed: message}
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
		if b.ID == t.followed && e.Turn != t.answer.Turn {
			t.restart()
			t.answer.State, t.answer.Turn = Running, e.Turn
		}
	case event.Reply:
		if b.To == t.followed {
			t.addReply(b)
		}
		return b.To == t.followed
	}
	if t.answer.Turn == "" || e.Turn != t.answer.Turn {
		return false
	}
	t.addToTurn(e)
	return true
}

// restart forgets the followed message's turn.
func (t *Tracker) restart() {
	fresh := Track(t.answer.Conversation, t.answer.Message)
	fresh.followed = t.followed
	fresh.earlierFiles, fresh.earlierNotices = t.earlierFiles, t.earlierNotices
	*t = *fresh
}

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

// SayAwaitsChildren is an answer's Say between the turn that starts children and the one that sums up.
const SayAwaitsChildren = "Waiting for the children."

// awaitChildren keeps the text of the turn that has just ended, until the next one begins.
func (t *Tracker) awaitChildren(next chat.MessageID) {
	t.followed = next
	t.earlierFiles = append(t.earlierFiles, t.Summary.Files...)
	t.earlierNotices = append(t.earlierNotices, t.Summary.Notices...)
	t.Summary.Files, t.Summary.Notices, t.Summary.Result = nil, nil, nil
	t.answer.Say, t.answer.Asks = SayAwaitsChildren, nil
}

func (t *Tracker) end(b event.TurnEnded) {
	if b.Next != "" {
		t.awaitChildren(b.Next)
		return
	}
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
	a.Files = slices.Concat(t.earlierFiles, sum.Files)
	a.Notices = slices.Concat(t.earlierNotices, sum.Notices)
	if a.Turn == "" {
		return a
	}
	a.Text = sum.Text()
	a.Final = cmp.Or(strings.TrimSpace(a.Text[t.lastCall:]), strings.TrimSpace(a.Text[t.finalFrom:]))
	a.Usage = sum.Usage
	if sum.Result != nil && sum.Result.Fits {
		a.Result = sum.Result.Value
	}
	return a
}
