package claude

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
	"parley/internal/runtime"
)

// userLine is a prompt.
type userLine struct {
	Type string `json:"type"`
	UUID string `json:"uuid"`
	// ClientComposed keeps a leading "/" and any "@path" as text.
	ClientComposed bool        `json:"client_composed"`
	Parent         *string     `json:"parent_tool_use_id"`
	Message        userMessage `json:"message"`
	// ShouldQuery, if false, adds the message to the history without a model call.
	ShouldQuery *bool `json:"shouldQuery,omitempty"`
}

type userMessage struct {
	Role    string  `json:"role"`
	Content []piece `json:"content"`
}

type piece struct {
	Type   string  `json:"type"`
	Text   string  `json:"text,omitempty"`
	Source *source `json:"source,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// controlLine is a request or a response, in either direction.
type controlLine struct {
	Type      string   `json:"type"`
	RequestID string   `json:"request_id,omitempty"`
	Request   request  `json:"request,omitzero"`
	Response  response `json:"response,omitzero"`
}

type request struct {
	Subtype      string          `json:"subtype"`
	CancelQueued bool            `json:"cancel_queued,omitempty"`
	Tool         string          `json:"tool_name,omitempty"`
	Input        json.RawMessage `json:"input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`

	// Callbacks are asked for at the start, and Callback is the one that the program makes.
	Callbacks map[string][]callback `json:"hooks,omitempty"`
	Callback  string                `json:"callback_id,omitempty"`

	// SpareSubagents keeps an interrupt from ending those in the background, and AllMessages reports each model call
	// of every subagent, however deep.
	SpareSubagents bool `json:"perTaskStopAffordance,omitempty"`
	AllMessages    bool `json:"forwardSubagentText,omitempty"`
}

// initialize is a session's first request.
var initialize = request{Subtype: "initialize", SpareSubagents: true, AllMessages: true, Callbacks: callbacks}

type response struct {
	Subtype   string     `json:"subtype"`
	RequestID string     `json:"request_id"`
	Error     string     `json:"error,omitempty"`
	Response  permission `json:"response,omitzero"`
}

// permission answers a request to use a tool, or with Added a callback.
type permission struct {
	Added        *addedContext   `json:"hookSpecificOutput,omitempty"`
	Behavior     string          `json:"behavior,omitempty"`
	UpdatedInput json.RawMessage `json:"updatedInput,omitempty"`
	Message      string          `json:"message,omitempty"`
}

// line holds the fields that Parley reads of any line.
type line struct {
	controlLine
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`
	// Parent is set on a subagent's lines.
	Parent string `json:"parent_tool_use_id"`

	Event   streamEvent `json:"event"`
	Message message     `json:"message"`
	// Error names the failure that a synthetic message words.
	Error string `json:"error"`

	ToolResult toolResult `json:"tool_use_result"`

	// Of the lines about tasks.
	TaskID       string `json:"task_id"`
	TaskType     string `json:"task_type"`
	ParentTask   string `json:"parent_task_id"`
	Tasks        []task `json:"tasks"`
	ToolUseID    string `json:"tool_use_id"`
	Backgrounded bool   `json:"is_backgrounded"`
	TaskStatus   string `json:"status"`
	Summary      string `json:"summary"`

	// Of a command_lifecycle. A session_state_changed has a state too.
	Command string `json:"command_uuid"`
	State   string `json:"state"`

	Limit rateLimit `json:"rate_limit_info"`

	// Of a result.
	Models     map[string]struct{ ContextWindow int64 } `json:"modelUsage"`
	Consumed   []string                                 `json:"user_message_uuids"`
	IsError    bool                                     `json:"is_error"`
	Reason     string                                   `json:"terminal_reason"`
	Status     int                                      `json:"api_error_status"`
	Result     string                                   `json:"result"`
	APIError   string                                   `json:"api_error"`
	StopReason string                                   `json:"stop_reason"`
	Errors     []string                                 `json:"errors"`
}

type streamEvent struct {
	Type    string  `json:"type"`
	Message message `json:"message"`
	Usage   usage   `json:"usage"`
	Delta   struct {
		Text       string `json:"text"`
		StopReason string `json:"stop_reason"`
	} `json:"delta"`
}

type message struct {
	ID         string `json:"id"`
	Model      string `json:"model"`
	Content    blocks `json:"content"`
	Usage      usage  `json:"usage"`
	StopReason string `json:"stop_reason"`
}

// refused is the stop reason of a message that the provider withdrew.
const refused = "refusal"

// synthetic is the model of a message in which the program itself words a failure.
const synthetic = "<synthetic>"

type block struct {
	Type string `json:"type"`
	Text string `json:"text"`

	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`

	ToolUseID string `json:"tool_use_id"`
	Content   blocks `json:"content"`
	IsError   bool   `json:"is_error"`
}

// blocks is content, which is a list or else one text.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	// A model may give a tool input of any shape, and what does not fit is left empty.
	if data[0] == '"' {
		*b = blocks{{Type: "text"}}
		return json.Unmarshal(data, &(*b)[0].Text)
	}
	_ = json.Unmarshal(data, (*[]block)(b))
	return nil
}

var sorts = map[string]string{
	"Bash": event.Shell, "Monitor": event.Shell, "WebFetch": event.Fetch, "WebSearch": event.WebSearch,
	"Edit": event.Edit, "Write": event.Edit, "NotebookEdit": event.Edit,
	"Read": event.Read, "Glob": event.Read, "Grep": event.Read,
}

// detailFields are the arguments that can say what a call works on. The first one that a call has is shown.
var detailFields = []string{
	"command", "file_path", "notebook_path", "url", "query", "pattern", "path", "description", "summary",
}

func (b block) started(parent string) runtime.ToolStarted {
	call := runtime.ToolStarted{
		ID:     b.ID,
		Name:   cmp.Or(sorts[b.Name], strings.TrimPrefix(b.Name, "mcp__parley__")),
		Parent: parent,
	}
	for _, field := range gjson.GetManyBytes(b.Input, detailFields...) {
		call.Detail = cmp.Or(call.Detail, field.Str)
	}
	call.SetInput(b.Input)
	return call
}

func (b block) ended() runtime.ToolEnded {
	var texts []string
	for _, c := range b.Content {
		texts = append(texts, c.Text)
	}
	return runtime.ToolEnded{ID: b.ToolUseID, Output: strings.Join(texts, "\n"), Failed: b.IsError}
}
