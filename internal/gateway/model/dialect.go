package model

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
)

// dialect is what differs between the providers' APIs.
type dialect struct {
	// paths lists what may be called, and whether the call costs anything.
	paths                map[string]bool
	keyHeader, keyPrefix string
	// models is a path that costs nothing and needs a good key.
	models string
	// Parley's own question goes to asks, for the cheap model. question takes the model, the instructions and
	// the text, and answer is where the reply is in the response.
	asks, cheap, question, answer string
	// count takes usage from a whole response or from one event of a stream, and reports whether that is the last.
	count      func(c *Call, data []byte) (last bool)
	allowances func(http.Header) []event.Allowance
	// serviceField is where a request asks for a Service. The response has the last word.
	serviceField string

	// localTools begins the type of each tool that the caller runs itself. A plain function has no type.
	localTools []string
	// remote names the request fields that make the provider reach out, or work on unmetered.
	remote []string
	// opaque names the fields whose content is the caller's own JSON, which the provider does not act on.
	opaque []string
}

var dialects = map[Provider]dialect{
	Anthropic: {
		paths:     map[string]bool{"/v1/messages": true, "/v1/messages/count_tokens": false},
		keyHeader: "X-Api-Key", models: "/v1/models", count: countAnthropic, allowances: anthropicAllowances,
		asks: "/v1/messages", cheap: "claude-haiku-5-5", answer: `content.#(type=="text").text`,
		question:     `{"model":%s,"max_tokens":200,"system":%s,"messages":[{"role":"user","content":%s}]}`,
		serviceField: "speed",
		localTools:   []string{"custom", "bash_", "text_editor_", "memory_", "computer_", "tool_search_"},
		remote:       []string{"mcp_servers", "container", "url"},
		opaque:       []string{"input", "input_schema", "input_examples", "schema", "citations"},
	},
	OpenAI: {
		paths:     map[string]bool{"/responses": true, "/responses/compact": true},
		keyHeader: "Authorization", keyPrefix: "Bearer ", models: "/models", count: countOpenAI, allowances: openAIAllowances,
		asks: "/responses", cheap: "gpt-6-luna", answer: `output.#(type=="message").content.0.text`,
		question:     `{"model":%s,"max_output_tokens":1000,"store":false,"instructions":%s,"input":[{"role":"user","content":%s}]}`,
		serviceField: "service_tier",
		localTools:   []string{"function", "custom", "namespace", "tool_search", "local_shell", "apply_patch"},
		remote:       []string{"background", "prompt", "conversation", "previous_response_id", "file_url", "image_url"},
		opaque:       []string{"parameters", "schema", "output_schema", "arguments", "client_metadata", "metadata"},
	},
}

// maxTokens is far above any context, and far below what would overflow a cost.
const maxTokens = 1 << 30

// figure keeps a relay's odd count from paying money back into a budget.
func figure(usage gjson.Result, path string) int64 {
	return min(max(usage.Get(path).Int(), 0), maxTokens)
}

// service reads the name that either provider gives a Service. Without a name it returns otherwise.
func service(name gjson.Result, otherwise Service) Service {
	switch name.Str {
	case "":
		return otherwise
	case "fast", "priority":
		return Fast
	case "ultrafast":
		return Ultrafast
	case "flex":
		return Flex
	}
	return Standard
}

func countAnthropic(c *Call, data []byte) bool {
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
	usage, t := message.Get("usage"), &c.Tokens
	c.Model = cmp.Or(message.Get("model").Str, c.Model)
	t.Input = cmp.Or(figure(usage, "input_tokens"), t.Input)
	t.CacheRead = cmp.Or(figure(usage, "cache_read_input_tokens"), t.CacheRead)
	t.CacheWrite = cmp.Or(figure(usage, "cache_creation_input_tokens"), t.CacheWrite)
	t.Output = cmp.Or(figure(usage, "output_tokens"), t.Output)
	c.Terms.HourWrites = cmp.Or(figure(usage, "cache_creation.ephemeral_1h_input_tokens"), c.Terms.HourWrites)
	c.Terms.Service = service(usage.Get("speed"), c.Terms.Service)
	c.Terms.InUS = c.Terms.InUS || usage.Get("inference_geo").Str == "us"
	return false
}

func countOpenAI(c *Call, data []byte) bool {
	response := gjson.ParseBytes(data)
	switch response.Get("type").Str {
	case "response.completed", "response.incomplete", "response.failed":
		response = response.Get("response")
	case "":
	default:
		return false
	}
	usage := response.Get("usage")
	if !usage.IsObject() {
		return false
	}
	cached := figure(usage, "input_tokens_details.cached_tokens")
	written := figure(usage, "input_tokens_details.cache_write_tokens")
	c.Model = cmp.Or(response.Get("model").Str, c.Model)
	c.Tokens = event.Tokens{
		Input:      max(figure(usage, "input_tokens")-cached-written, 0),
		CacheRead:  cached,
		CacheWrite: written,
		Output:     figure(usage, "output_tokens"),
	}
	c.Terms.Service = service(response.Get("service_tier"), c.Terms.Service)
	return true
}

func anthropicAllowances(h http.Header) (all []event.Allowance) {
	for _, w := range []struct {
		name    string
		minutes int
	}{{"5h", 5 * 60}, {"7d", 7 * 24 * 60}} {
		prefix := "anthropic-ratelimit-unified-" + w.name
		if used, ok := share(h.Get(prefix + "-utilization")); ok {
			all = append(all, event.Allowance{Minutes: w.minutes, Used: used, ResetsAt: unixTime(h.Get(prefix + "-reset"))})
		}
	}
	return all
}

func openAIAllowances(h http.Header) (all []event.Allowance) {
	for _, prefix := range []string{"x-codex-primary", "x-codex-secondary"} {
		percent, ok := share(h.Get(prefix + "-used-percent"))
		if minutes, _ := strconv.Atoi(h.Get(prefix + "-window-minutes")); ok && minutes > 0 {
			all = append(all, event.Allowance{Minutes: minutes, Used: percent / 100, ResetsAt: unixTime(h.Get(prefix + "-reset-at"))})
		}
	}
	return all
}

// share and unixTime pass over values that the log's JSON could not hold.
func share(s string) (float64, bool) {
	f, err := strconv.ParseFloat(s, 64)
	return f, err == nil && f >= 0 && !math.IsInf(f, 0)
}

func unixTime(s string) time.Time {
	seconds, err := strconv.ParseUint(s, 10, 32)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0)
}
