package acp

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
)

const version = 1

// authRequired is the protocol's error code for a login that is missing or refused.
const authRequired = -32000

type rpc = stdio.RPC[result]

// The client offers no files and no terminal, so the program uses its own, inside the sandbox.
type initializeParams struct {
	Version      int            `json:"protocolVersion"`
	Capabilities struct{}       `json:"clientCapabilities"`
	Client       implementation `json:"clientInfo"`
}

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type sessionParams struct {
	Session string   `json:"sessionId,omitempty"`
	Dir     string   `json:"cwd,omitempty"`
	Servers []server `json:"mcpServers,omitzero"`
	Prompt  []block  `json:"prompt,omitzero"`
}

type server struct {
	Type    string   `json:"type"`
	Name    string   `json:"name"`
	URL     string   `json:"url"`
	Headers []header `json:"headers"`
}

type header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type block struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	Data      []byte `json:"data,omitempty"`
	MediaType string `json:"mimeType,omitempty"`
}

type optionParams struct {
	Session string `json:"sessionId"`
	Option  string `json:"configId"`
	Value   string `json:"value"`
}

type permission struct {
	Outcome struct {
		Outcome string `json:"outcome"`
		Option  string `json:"optionId,omitempty"`
	} `json:"outcome"`
}

// result has the fields of every result that is read.
type result struct {
	ProtocolVersion   int
	AgentCapabilities struct {
		LoadSession         bool
		PromptCapabilities  struct{ Image bool }
		MCPCapabilities     struct{ HTTP bool }
		SessionCapabilities struct{ Resume *struct{} }
	}
	SessionID     string
	ConfigOptions []option
	StopReason    string
}

// option is a setting, one of its choices, or a group of those.
type option struct {
	ID, Category, Value string
	Options             []option
}

func (o option) values() (all []string) {
	for _, choice := range o.Options {
		all = append(append(all, choice.Value), choice.values()...)
	}
	return all
}

// params has the fields of an update, and of a request for permission.
type params struct {
	SessionID        string
	Update, ToolCall update
	Options          []struct{ OptionID, Kind string }
}

type update struct {
	SessionUpdate, MessageID string
	// Content is one block in a message, and a list in a tool call.
	Content json.RawMessage
	Size    int64

	ToolCallID, Kind, Status, Title, Name string
	RawInput, RawOutput                   json.RawMessage
}

var toolNames = map[string]string{
	"execute": event.Shell, "edit": event.Edit, "delete": event.Edit, "move": event.Edit, "read": event.Read, "search": event.Read, "fetch": event.Fetch,
}

// tool is a call, as its updates so far describe it.
type tool struct {
	runtime.ToolStarted
	// sort is empty unless it is a built-in tool.
	sort, output string
	started      bool
}

func (t *tool) add(u update) {
	name := cmp.Or(u.Name, u.Title)
	for _, ours := range []string{"mcp__parley__", "parley_"} {
		name = strings.TrimPrefix(name, ours)
	}
	t.sort = cmp.Or(toolNames[u.Kind], t.sort)
	t.ID, t.Name = u.ToolCallID, cmp.Or(t.sort, t.Name, name, "tool")
	for _, field := range gjson.GetManyBytes(u.RawInput, "query", "pattern", "url", "path", "file_path", "filePath", "command") {
		t.Detail = cmp.Or(field.Str, t.Detail)
	}
	if t.Detail == "" && toolNames[u.Kind] != "" && u.Status != "pending" {
		t.Detail = u.Title
	}
	var texts []string
	for _, text := range gjson.GetBytes(u.Content, "#.content.text").Array() {
		texts = append(texts, text.Str)
	}
	t.output = cmp.Or(strings.Join(texts, "\n"), t.output)
	t.Name, t.Detail, t.output = startOf(t.Name), startOf(t.Detail), startOf(t.output)
}

// maxKept is how much of each text an unfinished call holds. The log takes far less, after masking it.
const maxKept = 64 << 10

// startOf copies what it keeps, since a slice would hold on to the whole line.
func startOf(text string) string { return strings.Clone(text[:min(len(text), maxKept)]) }
