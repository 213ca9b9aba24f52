package model

import (
	"bytes"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

const (
	// maxRequest is above what either provider takes.
	maxRequest = 64 << 20
	// maxCalls bounds the requests that one sandbox has in the server's memory. Others wait.
	maxCalls = 16
)

// Proxy serves one sandbox's model calls.
type Proxy struct {
	token     string
	transport http.RoundTripper
	slots     chan struct{}

	mu   sync.Mutex
	turn *granted
}

// granted is a Grant in force.
type granted struct {
	Grant
	ctx   context.Context
	calls sync.WaitGroup
}

// New returns a proxy for callers that hold token.
func New(token string, transport http.RoundTripper) *Proxy {
	return &Proxy{token: token, transport: transport, slots: make(chan struct{}, maxCalls)}
}

// Grant lets calls through until revoke, which ends them and waits until they are metered.
func (p *Proxy) Grant(grant Grant) (revoke func()) {
	ctx, cancel := context.WithCancel(context.Background())
	turn := &granted{Grant: grant, ctx: ctx}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.turn = turn
	return func() {
		p.mu.Lock()
		if p.turn == turn {
			p.turn = nil
		}
		p.mu.Unlock()
		cancel()
		turn.calls.Wait()
	}
}

// enter counts a call against the grant in force, and returns nil if there is none.
func (p *Proxy) enter() *granted {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.turn != nil {
		p.turn.calls.Add(1)
	}
	return p.turn
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !p.authorized(r) {
		refuse(w, http.StatusUnauthorized, "that is not this sandbox's token")
		return
	}
	turn := p.enter()
	if turn == nil {
		refuse(w, http.StatusBadRequest, "no turn is running")
		return
	}
	defer turn.calls.Done()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	stop := untilRevoked(turn.ctx, w, cancel)
	defer stop()

	kind := turn.Login.Protocol.classify(r.URL.Path)
	if kind == forbiddenPath || r.Method != http.MethodPost {
		refuse(w, http.StatusNotFound, "only inference calls are passed on")
		return
	}
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return
	}
	p.serveCall(w, r.WithContext(ctx), turn.Grant, kind)
}

// serveCall screens a call, asks the grant to admit it, and passes it on.
func (p *Proxy) serveCall(w http.ResponseWriter, r *http.Request, grant Grant, kind pathKind) {
	protocol := grant.Login.Protocol
	body, err := readRequest(w, r)
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	if err := protocol.screen(body); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	m := &meter{protocol: protocol, sent: int64(len(body)), call: protocol.requested(r.URL.Path, body)}
	if kind == meteredPath {
		if err := grant.Admit(r.Context()); err != nil {
			refuse(w, http.StatusBadRequest, err.Error())
			return
		}
		m.report = grant.Meter
	}
	defer m.finish()

	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	r.TransferEncoding = nil
	p.relay(grant.Login, m).ServeHTTP(w, r)
}

func (p *Proxy) authorized(r *http.Request) bool {
	given := r.Header.Get("X-Api-Key")
	if given == "" {
		given = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	}
	return subtle.ConstantTimeCompare([]byte(given), []byte(p.token)) == 1
}

var errLongRequest = fmt.Errorf("the request is over %d MiB", maxRequest>>20)

func readRequest(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > maxRequest {
		return nil, errLongRequest
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if _, tooBig := errors.AsType[*http.MaxBytesError](err); tooBig {
		return nil, errLongRequest
	}
	return body, err
}
