package model

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// Ask makes one short call of Parley's own, under a grant like a turn's, and returns the answer's text.
func Ask(ctx context.Context, transport http.RoundTripper, grant Grant, model, instructions, text string) (string, error) {
	g, d := New(rand.Text(), transport), dialects[grant.Login.Provider]
	defer g.Grant(grant)()
	quote := func(s string) []byte { return gjson.AppendJSONString(nil, s) }
	body := fmt.Sprintf(d.question, quote(cmp.Or(model, d.cheap)), quote(instructions), quote(text))
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, d.asks, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header = http.Header{"X-Api-Key": {g.token}, "Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"}}
	w := &answer{header: http.Header{}}
	if g.ServeHTTP(w, req); w.status != http.StatusOK {
		return "", fmt.Errorf("the call ended with the status %d", w.status)
	}
	return gjson.Get(w.String(), d.answer).Str, nil
}

// answer collects a response.
type answer struct {
	strings.Builder
	header http.Header
	status int
}

func (a *answer) Header() http.Header    { return a.header }
func (a *answer) WriteHeader(status int) { a.status = status }
