package model

import (
	"bytes"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
)

func chatLogin(s Settings) Login {
	return Login{
		Protocol: chat{},
		Endpoint: askForUsage{modelInBody{Endpoint: baseURL(s.BaseURL), names: s.Models}},
		SignIn:   s.signIn(bearer, fixedKey{}),
	}
}

// chat is OpenAI's Chat Completions protocol, which most other servers speak too.
type chat struct {
	serverSentEvents
}

var chatRules = screenRules{
	localTools: []string{"function", "custom"},
	// Each server has a field of its own for a search, and none reports what that cost.
	remote: append([]string{
		"url", "file_url", "file_data", "mcp_servers",
		"web_search_options", "search_parameters", "enable_search", "data_sources", "plugins",
	}, proxyFields...),
	links:  []string{"image_url", "audio_url", "video_url", "document_url"},
	opaque: []string{"parameters", "schema", "arguments", "metadata"},
}

const chatPath = "/chat/completions"

func (chat) classify(path string) pathKind {
	if path == chatPath {
		return meteredPath
	}
	return forbiddenPath
}

func (chat) rules() screenRules { return chatRules }

func (chat) requested(path string, b *body) Call { return responses{}.requested(path, b) }

func (chat) count(c *Call, data []byte) bool {
	if string(bytes.TrimSpace(data)) == "[DONE]" {
		// Where a server has given no figures, the meter must guess.
		return c.Tokens.Total() > 0
	}
	completion := gjson.ParseBytes(data)
	usage := completion.Get("usage")
	if !usage.IsObject() {
		return false
	}
	// The model keeps the name that was asked for, and that its price has. A local server answers with a file's.
	cached := tokenCount(usage, "prompt_tokens_details.cached_tokens")
	written := tokenCount(usage, "prompt_tokens_details.cache_write_tokens")
	c.Tokens = event.Tokens{
		Input:      max(tokenCount(usage, "prompt_tokens")-cached-written, 0),
		CacheRead:  cached,
		CacheWrite: written,
		Output:     tokenCount(usage, "completion_tokens"),
	}
	c.Terms.Service = parseService(completion.Get("service_tier"), c.Terms.Service)
	return false
}

// chatPieceSize is the size of what one event of a stream adds to the answers, in bytes.
func chatPieceSize(data []byte) (size int64) {
	for _, delta := range gjson.GetBytes(data, "choices.#.delta").Array() {
		for _, part := range delta.Map() {
			size += int64(len(part.String()))
		}
	}
	return size
}

func (chat) allowances(http.Header) []event.Allowance { return nil }

// question has no model of its own to offer, since each server has others.
func (chat) question(model, instructions, text string) request {
	const form = `{"model":%s,"max_tokens":1000,` +
		`"messages":[{"role":"system","content":%s},{"role":"user","content":%s}]}`
	return request{path: chatPath, body: fmt.Sprintf(form, quote(model), quote(instructions), quote(text))}
}

func (chat) answer(body string) string { return gjson.Get(body, "choices.0.message.content").Str }

// askForUsage is an endpoint whose streams have figures only if the request asks for them.
type askForUsage struct{ Endpoint }

func (e askForUsage) address(r *http.Request) error {
	b, err := copyBody(r)
	if err != nil {
		return err
	}
	// Servers differ in what else they take for true, and in whether a name's case counts.
	streams := b.field("stream").Type == gjson.True
	b.set("stream", fmt.Append(nil, streams))
	if streams {
		b.set("stream_options", []byte(`{"include_usage":true}`))
	}
	b.attach(r)
	return e.Endpoint.address(r)
}
