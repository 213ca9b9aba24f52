package scripted

import (
	"crypto/sha256"
	"fmt"
	"regexp"
)

// Problem is a reason for which a provider refuses a call.
type Problem string

// The problems, as an order names them.
const (
	Overloaded   Problem = "overloaded"
	ServerError  Problem = "server_error"
	RateLimited  Problem = "rate_limited"
	NoCredit     Problem = "no_credit"
	Forbidden    Problem = "forbidden"
	UnknownModel Problem = "unknown_model"
	TooLarge     Problem = "too_large"
	ContextFull  Problem = "context_full"
	BadImage     Problem = "bad_image"
	Flagged      Problem = "flagged"
	// ForeignReasoning is also given unasked, when a request has reasoning that was sealed for another key.
	ForeignReasoning Problem = "foreign_reasoning"
)

// providerError is an error as its provider words it. Only OpenAI's have a code.
type providerError struct {
	status              int
	kind, code, message string
}

const invalid = "invalid_request_error"

var anthropicErrors = map[Problem]providerError{
	Overloaded:  {status: 529, kind: "overloaded_error", message: "Overloaded"},
	ServerError: {status: 500, kind: "api_error", message: "Internal server error"},
	RateLimited: {status: 429, kind: "rate_limit_error",
		message: "This request would exceed your organization's rate limit of 30,000 input tokens per minute."},
	NoCredit: {status: 400, kind: invalid,
		message: "Your credit balance is too low to access the Anthropic API."},
	Forbidden: {status: 403, kind: "permission_error",
		message: "Your API key does not have permission to use the specified resource."},
	UnknownModel: {status: 404, kind: "not_found_error", message: "model: claude-unheard-of"},
	TooLarge:     {status: 413, kind: "request_too_large", message: "Request exceeds the maximum size"},
	ContextFull:  {status: 400, kind: invalid, message: "prompt is too long: 1000123 tokens > 1000000 maximum"},
	BadImage:     {status: 400, kind: invalid, message: "Could not process image"},
	Flagged:      {status: 400, kind: invalid, message: "Output blocked by content filtering policy"},
	ForeignReasoning: {status: 400, kind: invalid,
		message: "messages.1.content.0: Invalid `signature` in `thinking` block"},
}

var openAIErrors = map[Problem]providerError{
	Overloaded:  {503, "service_unavailable_error", "server_is_overloaded", "Our servers are currently overloaded."},
	ServerError: {500, "server_error", "server_error", "The server had an error while processing your request."},
	RateLimited: {429, "tokens", "rate_limit_exceeded", "Rate limit reached on tokens per min (TPM)."},
	NoCredit: {429, "insufficient_quota", "insufficient_quota",
		"You exceeded your current quota, please check your plan and billing details."},
	Forbidden: {403, "request_forbidden", "unsupported_country_region_territory",
		"Country, region, or territory not supported"},
	UnknownModel: {404, invalid, "model_not_found", "The model does not exist or you do not have access to it."},
	TooLarge:     {413, invalid, "request_too_large", "Request too large"},
	ContextFull:  {400, invalid, "context_length_exceeded", "Your input exceeds the context window of this model."},
	BadImage: {400, invalid, "invalid_value",
		"The image data you provided does not represent a valid image. Please check your input and try again."},
	Flagged:          {400, invalid, "cyber_policy", "This request has been flagged for possible cybersecurity risk."},
	ForeignReasoning: {400, invalid, "invalid_encrypted_content", "The encrypted content could not be verified."},
}

// Refuse answers with the provider's own error. After anything has been said, the error is an event in the stream.
func (c *Call) Refuse(p Problem) {
	if anthropicErrors[p].status == 0 {
		panic(fmt.Sprintf("the scripted model knows no problem %q", p))
	}
	c.speaker.refuse(p)
}

// RetryAfter says how many seconds a refused caller should wait. It must come before Refuse.
func (c *Call) RetryAfter(seconds string) { c.out.w.Header().Set("Retry-After", seconds) }

// Fail answers with an HTTP error, which quotes the key as real ones may. It must come before anything is said.
func (c *Call) Fail(status int) {
	c.out.w.Header().Set("X-Should-Retry", "false")
	c.out.fail(status, c.Key)
}

func (o *output) fail(status int, key string) {
	message := "scripted failure in /srv/model.go for key " + key
	o.respond(status, `{"type":"error","error":{"type":"scripted_error","message":`+quote(message)+`}}`)
}

func (o *output) respond(status int, body string) {
	o.failed = true
	o.w.Header().Set("Content-Type", "application/json")
	o.w.WriteHeader(status)
	fmt.Fprint(o.w, body)
}

var sealedReasoning = regexp.MustCompile(`"(?:signature|encrypted_content)":"(sealed[0-9a-f]{16})"`)

// seal stands in for a signature or an encryption. Each key is an organisation of its own.
func seal(key string) string { return fmt.Sprintf("sealed%.8x", sha256.Sum256([]byte(key))) }

func (r Request) hasForeignSeal() bool {
	for _, found := range sealedReasoning.FindAllStringSubmatch(r.Body, -1) {
		if found[1] != seal(r.Key) {
			return true
		}
	}
	return false
}
