package github

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"parley/internal/surface"
)

const (
	callFor = 15 * time.Second
	// maxResponse holds a page of the longest comments that GitHub takes.
	maxResponse = 32 << 20
)

// transport makes one request for go-github. It reports each failure as a *surface.Error, so the error of any call
// of a client can be returned as it is.
type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

// send makes one attempt with a token, and reads the whole response within the time limit. A redirect is no failure.
func (a *App) send(r *http.Request, bearer string) (*http.Response, error) {
	name := r.Method + " " + r.URL.Path
	if !surface.SameOrigin(r.URL.String(), a.APIURL) {
		return nil, surface.Refusal(name + ": GitHub led on to another host")
	}
	ctx, cancel := context.WithTimeout(r.Context(), callFor)
	defer cancel()
	attempt, err := copyRequest(ctx, r)
	if err != nil {
		return nil, err
	}
	if bearer != "" {
		attempt.Header.Set("Authorization", "Bearer "+bearer)
	}
	resp, err := a.env.Transport.RoundTrip(attempt)
	if held := surface.NotSent(err); held != nil {
		return nil, held
	}
	if err != nil {
		return nil, &surface.Error{Fault: surface.Outage, Err: fmt.Errorf("%s: %w", name, err)}
	}
	if err := buffer(resp); err != nil {
		failed := surface.Classify(err)
		return nil, &surface.Error{Fault: failed.Fault, Err: fmt.Errorf("%s: %w", name, failed.Err)}
	}
	resp.Request = r
	if resp.StatusCode >= http.StatusBadRequest {
		return nil, failure(name, resp)
	}
	return resp, nil
}

// copyRequest gives a request that can be sent although r has been sent before.
func copyRequest(ctx context.Context, r *http.Request) (*http.Request, error) {
	attempt := r.Clone(ctx)
	if r.GetBody == nil {
		return attempt, nil
	}
	body, err := r.GetBody()
	attempt.Body = body
	return attempt, err
}

// buffer moves a response's body into memory.
func buffer(resp *http.Response) error {
	wire := http.MaxBytesReader(nil, resp.Body, maxResponse)
	defer wire.Close()
	body, err := io.ReadAll(wire)
	if _, tooBig := errors.AsType[*http.MaxBytesError](err); tooBig {
		return surface.Refusal(fmt.Sprintf("the answer is over %d MiB", maxResponse>>20))
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return err
}
