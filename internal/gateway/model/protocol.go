package model

import (
	"context"
	"maps"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
)

// Protocol is a wire format, which the gateway screens and meters. A variant of a format embeds that format's type
// and replaces the methods that differ.
type Protocol interface {
	// classify says whether a sandbox may post to a path, and whether that costs anything.
	classify(path string) pathKind
	// rules say what in a request would use the provider as a way around the sandbox's network.
	rules() screenRules
	// requested returns the model and the terms that a request asks for. The response has the last word on both.
	requested(path string, b *body) Call
	// watch reports whether a response is a stream. If so, it makes reading the body pass each event to onEvent.
	watch(resp *http.Response, onEvent func(data []byte)) (streamed bool)
	// count takes usage from a whole response or from one event of a stream, and reports whether that is the last.
	count(c *Call, data []byte) (last bool)
	// allowances reads the provider's usage windows from a response's headers.
	allowances(h http.Header) []event.Allowance

	// question returns a short call of Parley's own. With no model, it goes to the protocol's cheapest.
	question(model, instructions, text string) request
	// answer finds the text in the response to a question.
	answer(body string) string
}

type pathKind int

const (
	forbiddenPath pathKind = iota
	freePath
	meteredPath
	// searchPath runs a web search with no model call.
	searchPath
)

// request is a call that Parley makes itself.
type request struct {
	path   string
	header http.Header
	body   string
}

// open makes a request that loginTransport can send.
func (q request) open(ctx context.Context) (*http.Request, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, q.path, nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(r.Header, q.header)
	r.Header.Set("Content-Type", "application/json")
	b, err := readBody(strings.NewReader(q.body), int64(len(q.body)), screenRules{}, "")
	if err != nil {
		return nil, err
	}
	b.attach(r)
	return r, nil
}

// quote returns s as a JSON string.
func quote(s string) []byte { return gjson.AppendJSONString(nil, s) }

// maxTokens is far above any context, and far below what would overflow a cost.
const maxTokens = 1 << 30

// tokenCount reads one figure of a usage report. Its bounds keep a relay's odd count from paying back into a budget.
func tokenCount(usage gjson.Result, path string) int64 {
	return min(max(usage.Get(path).Int(), 0), maxTokens)
}

// parseService reads the name that a provider gives a Service. Without a name it returns otherwise.
func parseService(name gjson.Result, otherwise Service) Service {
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

// parseShare reads how much of an allowance is used. It refuses values that the log's JSON could not hold.
func parseShare(s string) (float64, bool) {
	f, err := strconv.ParseFloat(s, 64)
	return f, err == nil && f >= 0 && !math.IsInf(f, 0)
}

// parseUnixTime returns the zero time for a value that the log's JSON could not hold.
func parseUnixTime(s string) time.Time {
	seconds, err := strconv.ParseUint(s, 10, 32)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0)
}
