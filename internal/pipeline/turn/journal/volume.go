package journal

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"parley/internal/runtime"
)

// What one turn may add to the log. Every reader of a turn holds all of it in memory.
const (
	// maxTurnText includes remarks, to-do lists and text that is taken back.
	maxTurnText = 16 << 20
	// passageCost is what opening a passage counts as, for its blank line and its place in answerText.
	passageCost = 16
	// maxTurnTools bounds the calls, the results and the requests for permission, each by themselves.
	maxTurnTools = 10_000
	// maxTurnToolText is how much of the tools' inputs and outputs is kept. Past it the turn goes on without them.
	maxTurnToolText = 16 << 20

	maxToolID = 200
	leftOut   = "(left out, since this turn's tools have written over 16 MiB)"
)

// The limits that end a turn.
var (
	ErrTooMuchText  = errors.New("the agent's text is past its limit")
	ErrTooManyTools = errors.New("the agent's tool calls are past their limit")
)

// volume counts what an agent has put out in one turn.
type volume struct {
	text, toolText           int
	calls, results, requests int
	steers                   int
}

// Count is told of each of the agent's events, before anything is done about it. It fails once a limit is passed.
func (j *Journal) Count(e runtime.Event) error {
	v := &j.volume
	switch e := e.(type) {
	case runtime.Text:
		v.text += len(e.Text)
		if e.Opens {
			v.text += passageCost
		}
	case runtime.Todos:
		v.text += passageCost
		for _, item := range e.Items[:min(len(e.Items), maxTodos)] {
			v.text += passageCost + min(len(item.Text), maxTodoText)
		}
	case runtime.ToolStarted:
		v.calls++
	case runtime.ToolEnded:
		v.results++
	case runtime.PermissionRequest, runtime.QuestionRequest:
		v.requests++
	}
	switch {
	case v.text > maxTurnText:
		return ErrTooMuchText
	case max(v.calls, v.results, v.requests) > maxTurnTools:
		return ErrTooManyTools
	default:
		return nil
	}
}

// keep returns what the log holds of a tool's detail or output.
func (v *volume) keep(text string) string {
	if !v.fits(len(text)) && text != "" {
		return leftOut
	}
	return text
}

// fits counts more of the tools' text, and reports whether the log still takes it.
func (v *volume) fits(size int) bool {
	v.toolText += size
	return v.toolText <= maxTurnToolText
}

// shortID replaces a tool call's id that is too long, in the same way for the call and for its result.
func shortID(id string) string {
	if len(id) <= maxToolID {
		return id
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(id)))
}

// HasCalledTools reports whether the agent has called any tool in this turn.
func (j *Journal) HasCalledTools() bool { return j.volume.calls > 0 }
