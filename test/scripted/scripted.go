// Package scripted is a model server for tests and the demo. It speaks Anthropic's Messages, and OpenAI's
// Responses and Chat Completions, and says what a script tells it to. No model is involved.
package scripted

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Key is an API key that the server takes, as it does any key with this beginning.
const Key = "sk-scripted-dummy-key-0123456789"

// Server listens on loopback. Its URL is Anthropic's base URL, and with "/v1" OpenAI's.
type Server struct {
	*httptest.Server
	script func(*Call)
	resume chan struct{}
	mux    *http.ServeMux

	mu       sync.Mutex
	requests []Request
	revoked  []string
}

// New starts a server that runs script for each call.
func New(script func(*Call)) *Server {
	s := NewInMemory(script)
	s.Server = httptest.NewServer(s.mux)
	return s
}

// NewInMemory returns a server that is reached only as an http.RoundTripper, and that does not stream.
func NewInMemory(script func(*Call)) *Server {
	mux := http.NewServeMux()
	s := &Server{script: script, resume: make(chan struct{}, 64), mux: mux}
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, r *http.Request) {
		if !s.takes(parse(r, nil).Key) {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	mux.HandleFunc("POST /v1/messages", s.serve(func(o *output) speaker { return &anthropic{output: o} }))
	mux.HandleFunc("POST /v1/responses", s.serve(func(o *output) speaker { return &openAI{output: o} }))
	mux.HandleFunc("POST /v1/chat/completions", s.serve(func(o *output) speaker { return &chat{output: o} }))
	mux.HandleFunc("POST /v1/alpha/search", s.serveSearch)
	return s
}

// RoundTrip implements http.RoundTripper.
func (s *Server) RoundTrip(r *http.Request) (_ *http.Response, err error) {
	defer func() {
		if cut := recover(); cut != nil {
			err = fmt.Errorf("the connection was cut: %v", cut)
		}
	}()
	w := httptest.NewRecorder()
	s.mux.ServeHTTP(w, r)
	return w.Result(), nil
}

// Revoke makes the server refuse a key from now on.
func (s *Server) Revoke(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revoked = append(s.revoked, key)
}

func (s *Server) takes(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.HasPrefix(key, Key) && !slices.Contains(s.revoked, key)
}

// Close also ends the calls that are hanging.
func (s *Server) Close() {
	s.CloseClientConnections()
	s.Server.Close()
}

// Resume lets one call go on that is paused, or will be.
func (s *Server) Resume() { s.resume <- struct{}{} }

// Requests returns the calls so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) serve(dialect func(*output) speaker) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		out := &output{
			w:       w,
			tools:   gjson.GetBytes(body, "tools.#.name").Array(),
			model:   gjson.GetBytes(body, "model").Str,
			streams: gjson.GetBytes(body, "stream").Bool(),
		}
		out.asksForUsage = gjson.GetBytes(body, "stream_options.include_usage").Bool()
		c := &Call{Request: parse(r, body), ctx: r.Context(), resume: s.resume, out: out, speaker: dialect(out)}
		c.Attempt = s.record(c.Request)
		if !s.takes(c.Key) {
			// A real provider does not say whether to retry this.
			out.fail(http.StatusUnauthorized, c.Key)
			return
		}
		if c.refuseBadTools() {
			return
		}
		if c.hasForeignSeal() {
			c.Refuse(ForeignReasoning)
			return
		}
		s.script(c)
		if !out.failed {
			c.speaker.end()
		}
	}
}

// record keeps a request, and counts those with the same messages, itself included.
func (s *Server) record(r Request) (attempt int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	for _, earlier := range s.requests {
		if slices.Equal(earlier.Messages, r.Messages) {
			attempt++
		}
	}
	return attempt
}
