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

	"github.com/tidwall/gjson"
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

// New returns a gateway for callers that hold token.
func New(token string, transport http.RoundTripper) *Proxy {
	return &Proxy{token: token, transport: transport, slots: make(chan struct{}, maxCalls)}
}

// Grant lets calls through until revoke, which ends them and waits until they are metered.
func (g *Proxy) Grant(grant Grant) (revoke func()) {
	ctx, cancel := context.WithCancel(context.Background())
	turn := &granted{Grant: grant, ctx: ctx}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.turn = turn
	return func() {
		g.mu.Lock()
		if g.turn == turn {
			g.turn = nil
		}
		g.mu.Unlock()
		cancel()
		turn.calls.Wait()
	}
}

func (g *Proxy) enter() *granted {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.turn != nil {
		g.turn.calls.Add(1)
	}
	return g.turn
}

func (g *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !g.authorized(r) {
		refuse(w, http.StatusUnauthorized, "that is not this sandbox's token")
		return
	}
	turn := g.enter()
	if turn == nil {
		refuse(w, http.StatusBadRequest, "no turn is running")
		return
	}
	defer turn.calls.Done()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer untilRevoked(turn.ctx, w, cancel)()

	d := dialects[turn.Login.Provider]
	metered, known := d.paths[r.URL.Path]
	if !known || r.Method != http.MethodPost {
		refuse(w, http.StatusNotFound, "only inference calls are passed on")
		return
	}
	select {
	case g.slots <- struct{}{}:
		defer func() { <-g.slots }()
	case <-ctx.Done():
		return
	}
	body, err := readRequest(w, r, d)
	if err == nil && metered {
		err = turn.Admit(ctx)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}

	m := &meter{dialect: d, sent: int64(len(body)), call: Call{Model: gjson.GetBytes(body, "model").String()}}
	m.call.Terms.Service = service(gjson.GetBytes(body, d.serviceField), Standard)
	if metered {
		m.tell = turn.Meter
	}
	defer m.finish()
	r = r.WithContext(ctx)
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	g.relay(turn.Login, m).ServeHTTP(w, r)
}

func (g *Proxy) authorized(r *http.Request) bool {
	given := r.Header.Get("X-Api-Key")
	if given == "" {
		given = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	}
	return subtle.ConstantTimeCompare([]byte(given), []byte(g.token)) == 1
}

var errLongRequest = fmt.Errorf("the request is over %d MiB", maxRequest>>20)

func readRequest(w http.ResponseWriter, r *http.Request, d dialect) ([]byte, error) {
	if r.ContentLength > maxRequest {
		return nil, errLongRequest
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if _, tooBig := errors.AsType[*http.MaxBytesError](err); tooBig {
		return nil, errLongRequest
	}
	if err != nil {
		return nil, err
	}
	return body, d.screen(body)
}
