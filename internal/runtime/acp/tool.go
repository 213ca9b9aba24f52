package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/runtime"
)

// builtInTools gives Parley's name for each kind of tool that a program has built in.
var builtInTools = map[sdk.ToolKind]string{
	sdk.ToolKindExecute: event.Shell,
	sdk.ToolKindEdit:    event.Edit,
	sdk.ToolKindDelete:  event.Edit,
	sdk.ToolKindMove:    event.Edit,
	sdk.ToolKindRead:    event.Read,
	sdk.ToolKindSearch:  event.Read,
	sdk.ToolKindFetch:   event.Fetch,
}

// detailFields are the arguments that can say what a call works on. The last one that a call has is shown.
var detailFields = []string{"query", "pattern", "url", "path", "file_path", "filePath", "command"}

// toolCall is a call, as its updates so far describe it.
type toolCall struct {
	runtime.ToolStarted
	// builtIn is the call's name in builtInTools, or empty for any other tool.
	builtIn string
	output  string
	started bool
	// told is the edits that were reported with the call's start.
	told []event.FileEdit
}

// toolUpdate is what a program says about a call. The protocol's announcement has all the fields of its later updates,
// so it stands for both. A field that is left out is zero.
type toolUpdate = sdk.SessionUpdateToolCall

func laterUpdate(u *sdk.SessionToolCallUpdate) *toolUpdate {
	return &toolUpdate{
		ToolCallId: u.ToolCallId,
		Name:       u.Name.Ptr(),
		Title:      valueOf(u.Title.Ptr()),
		Kind:       valueOf(u.Kind.Ptr()),
		Status:     valueOf(u.Status.Ptr()),
		Content:    valueOf(u.Content.Ptr()),
		RawInput:   valueOf(u.RawInput.Ptr()),
		RawOutput:  valueOf(u.RawOutput.Ptr()),
	}
}

// valueOf returns the value of an optional field, or zero.
func valueOf[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}

func (c *toolCall) apply(u *toolUpdate) {
	name := cmp.Or(valueOf(u.Name), u.Title)
	for _, ours := range []string{"mcp__parley__", "parley_"} {
		name = strings.TrimPrefix(name, ours)
	}
	c.ID = string(u.ToolCallId)
	c.builtIn = cmp.Or(builtInTools[u.Kind], c.builtIn)
	c.Name = startOf(cmp.Or(c.builtIn, c.Name, name, "tool"))

	detail := cmp.Or(detailOf(u.RawInput), c.Detail)
	if detail == "" && builtInTools[u.Kind] != "" && u.Status != sdk.ToolCallStatusPending {
		detail = u.Title
	}
	c.Detail = startOf(detail)
	c.output = chat.ClipMiddle(cmp.Or(textOf(u.Content), c.output), maxKept)
	c.applyInput(u)
}

// applyInput keeps the newest word on a call's arguments, and on what it changes.
func (c *toolCall) applyInput(u *toolUpdate) {
	if len(u.RawInput) > len("{}") {
		c.SetInput(u.RawInput)
	}
	if edits := editsOf(u.Content); len(edits) > 0 {
		c.Edits = edits
	}
}

func editsOf(content []sdk.ToolCallContent) (edits []event.FileEdit) {
	for _, item := range content {
		if item.Diff != nil && len(edits) < runtime.MaxEdits {
			edits = append(edits, runtime.Replacement(item.Diff.Path, valueOf(item.Diff.OldText), item.Diff.NewText))
		}
	}
	return edits
}

func detailOf(arguments json.RawMessage) (detail string) {
	for _, field := range gjson.GetManyBytes(arguments, detailFields...) {
		detail = cmp.Or(field.Str, detail)
	}
	return detail
}

func textOf(content []sdk.ToolCallContent) string {
	var texts []string
	for _, item := range content {
		if item.Content != nil && item.Content.Content.Text != nil {
			texts = append(texts, item.Content.Content.Text.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// maxKept is how much of each text an unfinished call holds. The log takes far less, after masking it.
const maxKept = 64 << 10

// startOf copies what it keeps, since a slice would hold on to the whole line.
func startOf(text string) string { return strings.Clone(text[:min(len(text), maxKept)]) }

// maxOpenTools bounds the calls that are announced and not finished. Any more are not shown.
const maxOpenTools = 1000

// followTool reports a call once it runs, since its input may come after its announcement.
func (s *session) followTool(u *toolUpdate) {
	call := s.turn.tools[u.ToolCallId]
	if call == nil {
		if len(s.turn.tools) == maxOpenTools {
			return
		}
		call = &toolCall{}
		s.turn.tools[u.ToolCallId] = call
		s.endPassage()
	}
	call.apply(u)

	running := u.Status != "" && u.Status != sdk.ToolCallStatusPending
	if call.Name == todoTool {
		s.followTodoTool(u)
	} else if !call.started && (call.Detail != "" || running) {
		call.started = true
		call.told = call.Edits
		s.Emit(call.ToolStarted)
	}
	if u.Status == sdk.ToolCallStatusCompleted || u.Status == sdk.ToolCallStatusFailed {
		delete(s.turn.tools, u.ToolCallId)
		failed := u.Status == sdk.ToolCallStatusFailed || gjson.GetBytes(u.RawOutput, "metadata.exit").Int() != 0
		if call.started {
			call.output = runtime.SavedOutput(s.box, call.output)
			s.Emit(call.result(failed))
		}
	}
}

func (c *toolCall) result(failed bool) runtime.ToolEnded {
	result := runtime.ToolEnded{ID: c.ID, Output: c.output, Failed: failed}
	if !slices.Equal(c.Edits, c.told) {
		result.Edits = c.Edits
	}
	return result
}
