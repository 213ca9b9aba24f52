package scripted

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Request is a model call, alike for both providers.
type Request struct {
	Key, Model string
	// Body is the JSON as it came.
	Body     string
	Messages []Message
	Images   int
}

// Message is a piece of the conversation.
type Message struct {
	Role Role
	Text string
}

// Role is who a Message is from.
type Role string

// A tool call counts as the assistant's, and its result as Tool.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

func parse(r *http.Request, body []byte) Request {
	req := Request{
		Key:   cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")),
		Body:  string(body),
		Model: gjson.GetBytes(body, "model").Str,
	}
	req.add(System, gjson.Get(req.Body, "system"))
	for _, m := range slices.Concat(gjson.Get(req.Body, "messages").Array(), gjson.Get(req.Body, "input").Array()) {
		switch kind := m.Get("type").Str; {
		case strings.HasSuffix(kind, "_call_output"):
			req.add(Tool, m.Get("output"))
		case strings.HasSuffix(kind, "_call"):
			req.Messages = append(req.Messages, Message{Assistant, m.Get("input").Str + m.Get("arguments").Str})
		case kind == "agent_message":
			req.add(User, m.Get("content"))
		case m.Get("role").Str == "developer":
			req.add(System, m.Get("content"))
		default:
			req.add(Role(m.Get("role").Str), m.Get("content"))
		}
	}
	return req
}

func (r *Request) add(role Role, content gjson.Result) {
	for _, block := range content.Array() {
		switch block.Get("type").Str {
		case "tool_result":
			r.add(Tool, block.Get("content"))
		case "tool_use":
			r.Messages = append(r.Messages, Message{Assistant, block.Get("input.command").Str + block.Get("input.path").Str})
		case "thinking":
		case "encrypted_content":
			// The scripted model does not encrypt what one of Codex's agents writes to another.
			r.Messages = append(r.Messages, Message{role, block.Get("encrypted_content").Str})
		case "image", "input_image":
			r.Images++
		default:
			r.Messages = append(r.Messages, Message{role, cmp.Or(block.Get("text").Str, block.Str)})
		}
	}
}

// From joins all that one role has said.
func (r Request) From(role Role) string { return join(r.Messages, role) }

// New joins what the given roles have said since the assistant last did anything.
func (r Request) New(roles ...Role) string {
	i := len(r.Messages)
	for i > 0 && r.Messages[i-1].Role != Assistant {
		i--
	}
	return join(r.Messages[i:], roles...)
}

func join(messages []Message, roles ...Role) string {
	var texts []string
	for _, m := range messages {
		if slices.Contains(roles, m.Role) {
			texts = append(texts, m.Text)
		}
	}
	return strings.Join(texts, "\n")
}
