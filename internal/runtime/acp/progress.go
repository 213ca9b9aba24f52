package acp

import (
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
	"parley/internal/runtime"
)

// todosOf reads a plan, whose states have the names that Parley's have.
func todosOf(entries []sdk.PlanEntry) (list runtime.Todos) {
	for _, entry := range entries {
		list.Items = append(list.Items, event.Todo{Text: entry.Content, State: event.TodoState(entry.Status)})
	}
	return list
}

// todoTool is how opencode keeps its to-do list, in place of the protocol's plan.
const todoTool = "todowrite"

func (s *session) followTodoTool(u *toolUpdate) {
	var entries []sdk.PlanEntry
	for _, todo := range gjson.GetBytes(u.RawInput, "todos").Array() {
		if status := todo.Get("status").Str; status != "cancelled" {
			entries = append(entries, sdk.PlanEntry{Content: todo.Get("content").Str, Status: sdk.PlanEntryStatus(status)})
		}
	}
	if gjson.GetBytes(u.RawInput, "todos").IsArray() {
		s.Emit(todosOf(entries))
	}
}

// summaryHeadings are in the form that opencode has the model fill in for a compaction. It sends that summary as it
// does an answer, and then has the agent go on.
var summaryHeadings = []string{"## Work State\n", "## Next Move\n", "## Relevant Files\n"}

// endPassage is for when the agent goes on after a passage. It takes the passage back if that was a summary.
func (s *session) endPassage() {
	text := s.turn.written.String()
	s.turn.written.Reset()
	s.turn.writing = false
	for _, heading := range summaryHeadings {
		if !strings.Contains(text, heading) {
			return
		}
	}
	s.Emit(runtime.Retract{Passages: 1})
}
