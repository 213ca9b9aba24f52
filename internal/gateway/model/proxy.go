package model

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// maxCalls bounds the requests that the server holds for one sandbox. Others wait.
const maxCalls = 16

// Proxy serves one sandbox's model calls.
type Proxy struct {
	// Scratch is the folder for requests that are too large to hold in memory.
	Scratch string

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
	b, err := readBody(r.Body, r.ContentLength, protocol.rules(), p.Scratch)
	if errors.Is(err, errLongRequest) {
		refuse(w, http.StatusRequestEntityTooLarge, err.Error())
		return
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	defer b.close()
	if err := grant.clear(r.Context(), b, kind); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	m := &meter{protocol: protocol, sent: b.size, call: protocol.requested(r.URL.Path, b)}
	m.isSearch = kind == searchPath
	if kind != freePath {
		m.report = grant.Meter
	}
	defer m.finish()

	b.attach(r)
	p.relay(grant, m).ServeHTTP(w, r)
}

// clear returns why a call may not go out, if it may not.
func (g Grant) clear(ctx context.Context, b *body, kind pathKind) error {
	if b.searches || kind == searchPath {
		if err := g.clearSearch(ctx, b, kind); err != nil {
			return err
		}
	}
	if kind == freePath {
		return nil
	}
	return g.Admit(ctx)
}

func (g Grant) clearSearch(ctx context.Context, b *body, kind pathKind) error {
	if g.Search == nil {
		return errors.New("a web search runs at the provider, outside the sandbox, and this agent has none")
	}
	if kind != searchPath {
		return g.Search(ctx, nil)
	}
	commands := b.field("commands")
	if !commands.IsObject() || !gjson.Valid(commands.Raw) {
		return fmt.Errorf("a search needs commands, of at most %d KiB", maxField>>10)
	}
	return g.Search(ctx, json.RawMessage(commands.Raw))
}

func (p *Proxy) authorized(r *http.Request) bool {
	given := r.Header.Get("X-Api-Key")
	if given == "" {
		given = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	}
	return subtle.ConstantTimeCompare([]byte(given), []byte(p.token)) == 1
}
