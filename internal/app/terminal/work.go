package terminal

import (
	"slices"
	"strings"

	"parley/internal/domain/event"
)

// Work words a turn's tool calls, remarks, to-do lists and waits. The zero value is for a new turn.
type Work struct {
	todos []event.Todo
	// shown is set when the next remark is on screen already, since it began as a part of the answer.
	shown bool
}

// SkipRemark leaves out the next remark.
func (w *Work) SkipRemark() { w.shown = true }

// Lines returns the lines for an event, which are none unless it is about the work.
func (w *Work) Lines(body event.Body) (lines []string) {
	shown := w.shown
	if _, retracts := body.(event.Retract); !retracts {
		w.shown = false
	}
	switch b := body.(type) {
	case event.ToolStarted:
		call := oneLine(strings.TrimSuffix(b.Name+": "+b.Detail, ": "))
		if b.Parent != "" {
			call = "subagent: " + call
		}
		return []string{call}
	case event.Remark:
		if !shown {
			return []string{oneLine(b.Text)}
		}
	case event.Waiting:
		if b.For != "" {
			return []string{"Waiting for " + b.For + "."}
		}
	case event.Todos:
		// Lines cannot be changed, so only the steps that are new or have moved on get one.
		for _, item := range b.Items {
			if !slices.Contains(w.todos, item) {
				lines = append(lines, oneLine(item.Shown().String()))
			}
		}
		w.todos = b.Items
	}
	return lines
}
