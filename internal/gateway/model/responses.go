package model

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
)

// responses is OpenAI's Responses protocol.
type responses struct {
	serverSentEvents
}

// responsesRules have no search tool, since OpenAI's opens any address that the model is told to. Codex searches by a
// call of its own.
var responsesRules = screenRules{
	localTools: []string{"function", "custom", "namespace", "tool_search", "local_shell", "apply_patch"},
	remote: append(
		[]string{"background", "prompt", "conversation", "previous_response_id", "file_url", "image_url"},
		proxyFields...),
	opaque: []string{"parameters", "schema", "output_schema", "arguments", "client_metadata", "metadata"},
}

func (responses) classify(path string) pathKind {
	switch path {
	case "/responses", "/responses/compact":
		return meteredPath
	case "/alpha/search":
		return searchPath
	}
	return forbiddenPath
}

func (responses) rules() screenRules { return responsesRules }

func (responses) requested(_ string, b *body) Call {
	service := parseService(b.field("service_tier"), Standard)
	return Call{Model: b.field("model").String(), Terms: Terms{Service: service}}
}

func (responses) count(c *Call, data []byte) bool {
	response := gjson.ParseBytes(data)
	switch response.Get("type").Str {
	case "response.completed", "response.incomplete", "response.failed":
		response = response.Get("response")
	case "response.output_item.done":
		if response.Get("item.type").Str == "web_search_call" {
			c.Terms.Searches++
		}
		return false
	case "":
		c.Terms.Searches += response.Get(`output.#(type=="web_search_call")#|#`).Int()
	default:
		return false
	}
	usage := response.Get("usage")
	if !usage.IsObject() {
		return false
	}
	cached := tokenCount(usage, "input_tokens_details.cached_tokens")
	written := tokenCount(usage, "input_tokens_details.cache_write_tokens")
	c.Model = cmp.Or(response.Get("model").Str, c.Model)
	c.Tokens = event.Tokens{
		Input:      max(tokenCount(usage, "input_tokens")-cached-written, 0),
		CacheRead:  cached,
		CacheWrite: written,
		Output:     tokenCount(usage, "output_tokens"),
	}
	c.Terms.Service = parseService(response.Get("service_tier"), c.Terms.Service)
	return true
}

func (responses) allowances(h http.Header) []event.Allowance {
	var all []event.Allowance
	for _, prefix := range []string{"x-codex-primary", "x-codex-secondary"} {
		percent, ok := parseShare(h.Get(prefix + "-used-percent"))
		minutes, _ := strconv.Atoi(h.Get(prefix + "-window-minutes"))
		if ok && minutes > 0 {
			resetsAt := parseUnixTime(h.Get(prefix + "-reset-at"))
			all = append(all, event.Allowance{Minutes: minutes, Used: percent / 100, ResetsAt: resetsAt})
		}
	}
	return all
}

func (responses) question(model, instructions, text string) request {
	const form = `{"model":%s,"max_output_tokens":1000,"store":false,"instructions":%s,` +
		`"input":[{"role":"user","content":%s}]}`
	body := fmt.Sprintf(form, quote(cmp.Or(model, "gpt-6-luna")), quote(instructions), quote(text))
	return request{path: "/responses", body: body}
}

func (responses) answer(body string) string {
	return gjson.Get(body, `output.#(type=="message").content.0.text`).Str
}
