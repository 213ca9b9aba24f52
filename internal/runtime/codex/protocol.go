package codex

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
	"parley/internal/runtime"
)

type initializeParams struct {
	ClientInfo struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"clientInfo"`
	Capabilities struct {
		Experimental bool `json:"experimentalApi"`
	} `json:"capabilities"`
}

type loginParams struct {
	Type string `json:"type"`
	Key  string `json:"apiKey,omitempty"`
}

type threadParams struct {
	Thread       string `json:"threadId,omitempty"`
	Dir          string `json:"cwd"`
	Model        string `json:"model,omitempty"`
	Approvals    string `json:"approvalPolicy"`
	Sandbox      string `json:"sandbox"`
	Instructions string `json:"developerInstructions,omitempty"`
	ExcludeTurns bool   `json:"excludeTurns,omitempty"`
}

type turnParams struct {
	Thread   string  `json:"threadId"`
	Turn     string  `json:"turnId,omitempty"`
	Expected string  `json:"expectedTurnId,omitempty"`
	Input    []input `json:"input,omitempty"`
	// InputID comes back with the input, once the agent has read that.
	InputID string `json:"clientUserMessageId,omitempty"`
}

type input struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	Path string `json:"path,omitempty"`
}

type injectParams struct {
	Thread string     `json:"threadId"`
	Items  []injected `json:"items"`
}

type injected struct {
	Type    string  `json:"type"`
	Role    string  `json:"role"`
	Content []input `json:"content"`
}

// developerMessage adds words of Parley's own to a thread's history.
func developerMessage(thread, text string) injectParams {
	message := injected{Type: "message", Role: "developer", Content: []input{{Type: "input_text", Text: text}}}
	return injectParams{Thread: thread, Items: []injected{message}}
}

type skillsParams struct {
	Reload bool `json:"forceReload"`
}

type modelsParams struct {
	Hidden bool `json:"includeHidden"`
}

// result holds the fields that Parley reads of any reply.
type result struct {
	Thread struct{ ID, Path string }
	Turn   struct{ ID string }
	Model  string
	Data   []struct {
		Skills    []struct{ Name string }
		Model     string
		IsDefault bool
	}
	VerificationURL, UserCode string
}

// notification holds the fields that Parley reads of any notification.
type notification struct {
	ThreadID, TurnID, ItemID string
	Delta                    string
	Command, Cwd             string
	Questions                []question
	WillRetry, Success       bool
	TokenUsage               struct {
		Total, Last        tokens
		ModelContextWindow int64
	}
	RateLimits struct{ Primary, Secondary window }
	Item       item
	Plan       []struct{ Step, Status string }
	Error      struct {
		failure
		AdditionalDetails string
	}
	Turn struct {
		ID, Status string
		Error      failure
	}
}

type tokens struct{ InputTokens, CachedInputTokens, CacheWriteInputTokens, OutputTokens int64 }

func (t tokens) counted() event.Tokens {
	return event.Tokens{
		Input:      t.InputTokens - t.CachedInputTokens - t.CacheWriteInputTokens,
		CacheRead:  t.CachedInputTokens,
		CacheWrite: t.CacheWriteInputTokens,
		Output:     t.OutputTokens,
	}
}

type window struct {
	UsedPercent        float64
	WindowDurationMins int
	ResetsAt           int64
}

func allowed(windows ...window) (all runtime.Allowances) {
	for _, w := range windows {
		if w.WindowDurationMins > 0 {
			all = all.With(w.WindowDurationMins, w.UsedPercent/100, w.ResetsAt)
		}
	}
	return all
}

type change struct {
	Path string
	// Diff is the whole text of a file that is added or deleted.
	Diff string
	Kind struct{ Type string }
}

func (c change) edit() event.FileEdit {
	switch c.Kind.Type {
	case "add":
		return runtime.Replacement(c.Path, "", c.Diff)
	case "delete":
		return runtime.Replacement(c.Path, c.Diff, "")
	}
	return event.FileEdit{Path: c.Path, Diff: c.Diff}
}

type item struct {
	Type, ID, Status string
	Text, Phase      string
	ClientID         string
	// Questions come with a message that does not wait for their answers.
	Questions []laterQuestion
	Result    struct{ Content []struct{ Text string } }

	Command, Cwd     string
	CommandActions   []struct{ Command string }
	AggregatedOutput string
	Changes          []change
	Path, Query      string
	Tool             string
	Arguments        json.RawMessage
	DurationMs       int64

	// These are of a subagent's activity.
	Kind, AgentThreadID, AgentPath, Model string
}

// commentary is the phase of a message about the agent's progress.
const commentary = "commentary"

func (i item) duration() time.Duration { return time.Duration(i.DurationMs) * time.Millisecond }

var todoStates = map[string]event.TodoState{"inProgress": event.InProgress, "completed": event.Completed}

func (n notification) todos() (list runtime.Todos) {
	for _, step := range n.Plan {
		list.Items = append(list.Items, event.Todo{Text: step.Step, State: cmp.Or(todoStates[step.Status], event.Pending)})
	}
	return list
}

// tool describes an item that is a tool call.
func (i item) tool() (t runtime.ToolStarted, ok bool) {
	t.ID = i.ID
	switch i.Type {
	case "commandExecution":
		t.Name, t.Detail = event.Shell, i.Command
		// A lone action is the command without the shell that wraps it.
		if len(i.CommandActions) == 1 {
			t.Detail = i.CommandActions[0].Command
		}
		t.Arguments = []event.CallArgument{{Name: "command", Value: t.Detail}, {Name: "folder", Value: i.Cwd}}
	case "fileChange":
		var paths []string
		for _, c := range i.Changes {
			paths = append(paths, c.Path)
			t.Edits = append(t.Edits, c.edit())
		}
		t.Name, t.Detail = event.Edit, strings.Join(paths, " ")
	case "sleep":
		t.Name, t.Detail = runtime.SleepTool, i.duration().String()
	case "imageView":
		t.Name, t.Detail = event.Read, i.Path
	case "mcpToolCall", "collabAgentToolCall":
		t.Name, t.Detail = i.Tool, gjson.GetBytes(i.Arguments, "path").Str
		t.SetInput(i.Arguments)
	}
	return t, t.Name != ""
}
