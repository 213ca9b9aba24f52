package model

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
)

// messages is Anthropic's Messages protocol.
type messages struct {
	serverSentEvents
}

var messagesRules = screenRules{
	localTools:  []string{"custom", "bash_", "text_editor_", "memory_", "computer_", "tool_search_"},
	searchTools: []string{"web_search"},
	remote:      append([]string{"mcp_servers", "container", "url"}, proxyFields...),
	opaque:      []string{"input", "input_schema", "input_examples", "schema", "citations"},
}

func (messages) classify(path string) pathKind {
	switch path {
	case "/v1/messages":
		return meteredPath
	case "/v1/messages/count_tokens":
		return freePath
	}
	return forbiddenPath
}

func (messages) rules() screenRules { return messagesRules }

func (messages) requested(_ string, b *body) Call {
	service := parseService(b.field("speed"), Standard)
	return Call{Model: b.field("model").String(), Terms: Terms{Service: service}}
}

func (messages) count(c *Call, data []byte) bool {
	message := gjson.ParseBytes(data)
	switch message.Get("type").Str {
	case "message_stop":
		return true
	case "message_start":
		message = message.Get("message")
	case "message", "message_delta":
	default:
		return false
	}
	// Each figure is a running total, and a later event may leave it out.
	usage := message.Get("usage")
	c.Model = cmp.Or(message.Get("model").Str, c.Model)
	c.Tokens.Input = cmp.Or(tokenCount(usage, "input_tokens"), c.Tokens.Input)
	c.Tokens.CacheRead = cmp.Or(tokenCount(usage, "cache_read_input_tokens"), c.Tokens.CacheRead)
	c.Tokens.CacheWrite = cmp.Or(tokenCount(usage, "cache_creation_input_tokens"), c.Tokens.CacheWrite)
	c.Tokens.Output = cmp.Or(tokenCount(usage, "output_tokens"), c.Tokens.Output)
	c.Terms.HourWrites = cmp.Or(tokenCount(usage, "cache_creation.ephemeral_1h_input_tokens"), c.Terms.HourWrites)
	c.Terms.Searches = cmp.Or(tokenCount(usage, "server_tool_use.web_search_requests"), c.Terms.Searches)
	c.Terms.Service = parseService(usage.Get("speed"), c.Terms.Service)
	c.Terms.Regional = c.Terms.Regional || usage.Get("inference_geo").Str == "us"
	return false
}

func (messages) allowances(h http.Header) []event.Allowance {
	windows := []struct {
		name    string
		minutes int
	}{{"5h", 5 * 60}, {"7d", 7 * 24 * 60}}

	var all []event.Allowance
	for _, window := range windows {
		prefix := "anthropic-ratelimit-unified-" + window.name
		if used, ok := parseShare(h.Get(prefix + "-utilization")); ok {
			resetsAt := parseUnixTime(h.Get(prefix + "-reset"))
			all = append(all, event.Allowance{Minutes: window.minutes, Used: used, ResetsAt: resetsAt})
		}
	}
	return all
}

func messagesHeader() http.Header { return http.Header{"Anthropic-Version": {"2023-06-01"}} }

func (messages) question(model, instructions, text string) request {
	body := messagesQuestion(`"model":`+string(quote(cmp.Or(model, cheapestClaude))), instructions, text)
	return request{path: "/v1/messages", header: messagesHeader(), body: body}
}

const cheapestClaude = "claude-haiku-5-5"

// messagesQuestion writes a question's body. first is the member in which the variants of the protocol differ.
func messagesQuestion(first, instructions, text string) string {
	const form = `{%s,"max_tokens":200,"system":%s,"messages":[{"role":"user","content":%s}]}`
	return fmt.Sprintf(form, first, quote(instructions), quote(text))
}

func (messages) answer(body string) string {
	return gjson.Get(body, `content.#(type=="text").text`).Str
}
