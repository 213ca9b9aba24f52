package fault

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// sign is a cause with the codes and phrases, in lower case, by which providers give it.
type sign struct {
	cause   Cause
	phrases []string
}

var (
	noCredit = sign{NoCredit, []string{
		"credit balance", "billing_error", "api usage limits", // Anthropic
		"insufficient_quota", "billing_hard_limit", "billing_not_active", "spend_limit", // OpenAI
		"usage_limit_reached", "usage_not_included", // a ChatGPT plan
		"tokens per day", "servicequotaexceeded", // Bedrock
		"requires billing to be enabled",              // Vertex
		"budget_exceeded", "budget has been exceeded", // LiteLLM
	}}
	contextFull = sign{ContextFull, []string{
		"prompt is too long", "exceed context limit", // Anthropic
		"context_length_exceeded", "exceeds the context window", "input tokens exceed the configured limit", // OpenAI
		"input is too long",                                                                           // Bedrock
		"exceeds the maximum number of tokens allowed",                                                // Vertex
		"contextwindowexceeded",                                                                       // LiteLLM
		"exceed_context_size", "exceeds the available context size", "context size has been exceeded", // llama.cpp
		"maximum context length", "longer than the maximum model length", "model's context length", // vLLM, SGLang
		"exceeds the context length", "greater than the context length", // Ollama, LM Studio
	}}
	tooLarge = sign{TooLarge, []string{
		"request_too_large", "request too large", "payload too large", "entity too large",
		"string_above_max_length", "array_above_max_length", // OpenAI
		"too many total text bytes",     // Bedrock
		"payload size exceeds",          // Vertex
		"exceeds the maximum length of", // Codex, of a message
	}}
	badMedia = sign{BadMedia, []string{
		"could not process image", "could not process pdf", "image exceeds", "image dimensions", ".image.source",
		"image does not match", "too many images", "too much media", "pdf specified", "pdf pages", ".document.source",
		"valid image", "invalid_image", "image_parse_error", "unsupported image", "invalid_file", // OpenAI
		"image input is not supported", "not a multimodal model", "does not support image", // local servers
	}}
	badHistory = sign{BadHistory, []string{
		"`signature`", "`thinking` block", "`redacted_thinking`", "`tool_use` ids", "`tool_use_id`", "tool_use.id",
		"content blocks must", "must have non-empty content", // Anthropic
		"encrypted_content", "encrypted content", "item with id", "of type 'reasoning'", "'reasoning' item",
		"no tool output found", "no tool call found", "'input[", "role 'tool'", "'tool_call_id'", // OpenAI
		"toolresult block", // Bedrock
		"roles must alternate",
	}}
	declined = sign{Declined, []string{
		"content filtering policy",                                    // Anthropic
		"usage policy", "cyber_policy", "bio_policy", "safety system", // OpenAI
		"content_filter", "content_policy_violation", "content management policy", // Azure
		"contentpolicyviolation", // LiteLLM
	}}
	unknownModel = sign{UnknownModel, []string{
		"model_not_found", "deploymentnotfound", "model is not supported", "unknown_model",
		"model identifier is invalid", "with on-demand throughput", // Bedrock
		"invalid model name", // LiteLLM
	}}
	badKey = sign{BadKey, []string{
		"authentication_error", "invalid_api_key", "invalid api key", "organization has been disabled",
		"security token included in the request", "signature we calculated", "signature expired", // Bedrock
		"your api key is valid", "bearer token has expired", // Bedrock's keys
		"unauthenticated", "api key not valid", // Vertex
	}}
	forbidden = sign{Forbidden, []string{
		"permission_error", "missing scopes", "lacks the required data action", "not allowed to access model",
	}}

	// These stand in for the status that an error inside a stream lacks.
	down = sign{Down, []string{
		"overloaded", "api_error", "server_error", "timeout", "slow_down", "unavailable",
		"internalserver", "modelstreamerror",
	}}
	rateLimited = sign{RateLimited, []string{
		"rate_limit", "rate limit", "too_many_requests", "throttling", "resource_exhausted",
	}}
	notFound   = sign{UnknownModel, []string{"not_found_error"}}
	badRequest = sign{BadRequest, []string{"invalid_request", "invalid_prompt", "validationexception"}}
)

// Of sorts a provider's error, given as JSON or as text. The status is 0 if it had none, as inside a stream. With
// neither, the provider was not reached.
func Of(status int, body string) Cause {
	words, quoted := read(body)
	if status < http.StatusMultipleChoices {
		status = quoted
	}
	switch {
	case status == 0 && body == "":
		return Down
	case status == 0:
		return first(words, Unknown, noCredit, contextFull, tooLarge, rateLimited, badMedia, badHistory, declined,
			unknownModel, badKey, forbidden, notFound, badRequest, down)
	case status == http.StatusUnauthorized:
		return first(words, BadKey, forbidden, noCredit)
	case status == http.StatusPaymentRequired:
		return NoCredit
	case status == http.StatusForbidden:
		return first(words, Forbidden, noCredit, badKey, declined)
	case status == http.StatusNotFound:
		return first(words, UnknownModel, badHistory)
	case status == http.StatusRequestEntityTooLarge:
		return first(words, TooLarge, contextFull)
	case status == http.StatusTooManyRequests:
		// A request that is larger than a whole minute's limit never passes.
		return first(words, RateLimited, noCredit, tooLarge)
	case status/100 == 4 && !slices.Contains(passing, status):
		return first(words, BadRequest,
			noCredit, contextFull, badMedia, tooLarge, badHistory, declined, unknownModel, badKey)
	default:
		// Local servers and proxies give these as failures of their own.
		return first(words, Down, contextFull, badMedia)
	}
}

// passing are the statuses below 500 that blame the provider. Bedrock gives 424 when a model has failed.
var passing = []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusFailedDependency}

func first(words string, otherwise Cause, signs ...sign) Cause {
	for _, s := range signs {
		if slices.ContainsFunc(s.phrases, func(phrase string) bool { return strings.Contains(words, phrase) }) {
			return s.cause
		}
	}
	return otherwise
}

// maxWords bounds what is read of each part of an error, since the rest may quote the request.
const maxWords = 500

// read gives an error's names and message in lower case, and the status that it quotes, if any.
func read(body string) (words string, status int) {
	e := gjson.Parse(body)
	if !json.Valid([]byte(body)) || !e.IsObject() && !e.IsArray() {
		return lower(body), 0
	}
	// Vertex puts a stream's error in a list.
	for _, wrapper := range []string{"0", "response", "error"} {
		if inner := e.Get(wrapper); inner.IsObject() {
			e = inner
		}
	}
	for _, name := range []string{"type", "__type", "code", "status", "message", "Message", "detail", "error"} {
		words += lower(e.Get(name).Str) + "\n"
	}
	if code := int(e.Get("code").Int()); code >= http.StatusBadRequest && code < 600 {
		status = code
	}
	return words, status
}

func lower(text string) string { return strings.ToLower(text[:min(len(text), maxWords)]) }
