package claude

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
	"parley/internal/runtime"
)

// longTaskEnv sets the program up for work that takes long.
var longTaskEnv = []string{
	fmt.Sprint("BASH_MAX_TIMEOUT_MS=", runtime.MaxCommand.Milliseconds()),
	"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS=1",
	// A subagent, or a call of Parley's tools, may be waiting for a person.
	fmt.Sprint("CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS=", runtime.ToolTimeout.Milliseconds()),
	"CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS=0",
	// This chooses TodoWrite, which gives the whole list each time, over four tools that each give one change.
	"CLAUDE_CODE_ENABLE_TASKS=0",
}

// unshown are the tools whose effect shows elsewhere: in the to-do list, as the end of the task's own call, or as the
// call of the tool that was looked up.
var unshown = map[string]bool{"TodoWrite": true, "TaskStop": true, "ToolSearch": true}

// toolResult holds what Parley reads of a result's structured form.
type toolResult struct {
	// Todos is nil unless the to-do list was written.
	Todos []struct {
		Content string
		Status  event.TodoState
	} `json:"newTodos"`

	// Patch is what an edit has changed in the file at Path. It is empty for a new file.
	Path  string `json:"filePath"`
	Patch []struct {
		OldStart, OldLines, NewStart, NewLines int
		Lines                                  []string
	} `json:"structuredPatch"`
}

func (r toolResult) edits() []event.FileEdit {
	if len(r.Patch) == 0 {
		return nil
	}
	var diff strings.Builder
	for _, hunk := range r.Patch {
		fmt.Fprintf(&diff, "@@ -%d,%d +%d,%d @@\n", hunk.OldStart, hunk.OldLines, hunk.NewStart, hunk.NewLines)
		diff.WriteString(strings.Join(hunk.Lines, "\n") + "\n")
	}
	return []event.FileEdit{{Path: r.Path, Diff: diff.String()}}
}

func (r toolResult) todos() (list runtime.Todos) {
	for _, todo := range r.Todos {
		list.Items = append(list.Items, event.Todo{Text: todo.Content, State: todo.Status})
	}
	return list
}

var (
	ownAgent      = regexp.MustCompile(`^(main|a[0-9a-f]{16})$`)
	errOtherAgent = errors.New("messages can go only to this conversation's own subagents, by their agentId, or to main")
)

// checkRecipient keeps SendMessage from the login's other sessions, which it can reach past the policy.
func checkRecipient(input []byte) error {
	if !ownAgent.MatchString(gjson.GetBytes(input, "to").Str) {
		return errOtherAgent
	}
	return nil
}
