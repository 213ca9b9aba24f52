package model

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
)

// Ask makes one short call of Parley's own, under a grant like a turn's, and returns the answer's text.
func Ask(
	ctx context.Context, transport http.RoundTripper, grant Grant, model, instructions, text string,
) (string, error) {
	proxy := New(rand.Text(), transport)
	revoke := proxy.Grant(grant)
	defer revoke()

	req, err := grant.Login.Protocol.question(model, instructions, text).open(ctx)
	if err != nil {
		return "", err
	}
	req.Header.Set("X-Api-Key", proxy.token)

	response := &recorder{header: http.Header{}}
	proxy.ServeHTTP(response, req)
	if response.status != http.StatusOK {
		return "", fmt.Errorf("the call ended with the status %d", response.status)
	}
	return grant.Login.Protocol.answer(response.String()), nil
}

// recorder collects a response.
type recorder struct {
	strings.Builder
	header http.Header
	status int
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }
