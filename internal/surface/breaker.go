package surface

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"parley/internal/domain/chat"
)

// ErrNotSent is the cause of a Throttled call that was not sent, because the service is down.
var ErrNotSent = errors.New("not sent, because the service is down")

const (
	// maxHoldBack is the longest RetryAfter of a call that is held back, so that it soon follows a probe that succeeds.
	maxHoldBack = 2 * time.Second
	// forgetOutageAfter is how long the failures of a channel that nobody tries again are kept.
	forgetOutageAfter = 10 * time.Minute
	// peekBytes holds the error code of a response that reports an outage in its body.
	peekBytes = 512
)

// Purpose is what a call is for. Each purpose backs off by itself, so a broken status indicator delays no answer.
type Purpose int

const (
	// Reading is any call that names no other purpose.
	Reading Purpose = iota
	// Writing is a post, an edit or an upload.
	Writing
	// ShowingStatus shows or clears a status indicator.
	ShowingStatus
)

// callScope is what a context says about the calls that are made under it.
type callScope struct {
	purpose         Purpose
	channel, thread string
}

type scopeKey struct{}

// For tells the app's breaker what the calls under a context are for.
func For(ctx context.Context, p Purpose, t chat.Thread) context.Context {
	return context.WithValue(ctx, scopeKey{}, callScope{purpose: p, channel: t.Channel, thread: t.ID})
}

// scopeOf gives a request that names no thread a channel of its own, which only its repeats share.
func scopeOf(r *http.Request) callScope {
	if scope, ok := r.Context().Value(scopeKey{}).(callScope); ok {
		return scope
	}
	var start []byte
	if r.GetBody != nil {
		if body, err := r.GetBody(); err == nil {
			defer body.Close()
			start, _ = io.ReadAll(io.LimitReader(body, 4<<10)) // the body is in memory
		}
	}
	return callScope{channel: Digest(r.URL.String() + string(start))}
}

// WithBreaker returns an Env whose calls back off together while the service, or one channel of it, is down.
// down recognises an outage by the start of a successful response's body. It is nil where the status says all.
func (e Env) WithBreaker(down func(start []byte) bool) Env {
	e.Transport = &breaker{
		next: cmp.Or(e.Transport, http.DefaultTransport), down: down,
		services: map[service]*outage{}, channels: map[channel]*outage{},
	}
	return e
}

// breaker is one app's transport. While a place is down it lets a probe through now and then,
// and turns the other calls down at once.
type breaker struct {
	next http.RoundTripper
	down func(start []byte) bool

	mu       sync.Mutex
	services map[service]*outage
	channels map[channel]*outage
}

type service struct {
	host    string
	purpose Purpose
}

type channel struct {
	service service
	id      string
}

func (b *breaker) RoundTrip(r *http.Request) (*http.Response, error) {
	scope := scopeOf(r)
	in := channel{service: service{host: r.URL.Host, purpose: scope.purpose}, id: scope.channel}
	if wait := b.admit(in, scope.thread); wait > 0 {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, &Error{Fault: Throttled, RetryAfter: min(wait, maxHoldBack), Err: ErrNotSent}
	}
	resp, err := b.next.RoundTrip(r)
	switch {
	case errors.Is(r.Context().Err(), context.Canceled):
		// The caller left, which says nothing about the service.
	case err != nil || b.reportsOutage(resp):
		b.failed(in, scope.thread)
	default:
		b.succeeded(in)
	}
	return resp, err
}

func (b *breaker) reportsOutage(resp *http.Response) bool {
	if resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusRequestTimeout {
		return true
	}
	if b.down == nil || resp.StatusCode != http.StatusOK {
		return false
	}
	return b.down(peek(resp))
}

// peek returns the start of a response's body, and leaves the body whole.
func peek(resp *http.Response) []byte {
	buffered := bufio.NewReaderSize(resp.Body, peekBytes)
	start, _ := buffered.Peek(peekBytes) // a body that is cut fails again when it is read
	resp.Body = struct {
		io.Reader
		io.Closer
	}{buffered, resp.Body}
	return start
}

// admit returns how long a call is held back, or 0 if it may go.
func (b *breaker) admit(in channel, thread string) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	whole, local := b.services[in.service], b.channels[in]
	if wait := max(whole.wait(in.id, now), local.wait(thread, now)); wait > 0 {
		return wait
	}
	whole.probe(in.id, now)
	local.probe(thread, now)
	return 0
}

func (b *breaker) failed(in channel, thread string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(b.channels, func(_ channel, o *outage) bool { return now.Sub(o.failedAt) > forgetOutageAfter })
	b.services[in.service] = b.services[in.service].fail(in.id, now)
	b.channels[in] = b.channels[in].fail(thread, now)
}

func (b *breaker) succeeded(in channel) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.services, in.service)
	delete(b.channels, in)
}

// NotSent returns the *Error of a call that the breaker did not send, or nil for any other error.
func NotSent(err error) *Error {
	if !errors.Is(err, ErrNotSent) {
		return nil
	}
	return Classify(err)
}
