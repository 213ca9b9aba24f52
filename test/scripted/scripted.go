// Package scripted is a model server for tests and the demo. It speaks Anthropic's Messages and
// OpenAI's Responses, and says what a script tells it to. No model is involved.
package scripted

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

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

// Call is one request, and the means to answer it.
type Call struct {
	Request
	// Attempt counts the calls with these same messages, from 1.
	Attempt int

	ctx     context.Context
	resume  <-chan struct{}
	out     *output
	speaker speaker
}

// speaker writes one provider's format.
type speaker interface {
	text(piece string)
	shell(command string)
	write(path string)
	question(text string)
	call(tool, arguments string)
	end()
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
		c := &Call{Request: parse(r, body), ctx: r.Context(), resume: s.resume, out: out, speaker: dialect(out)}
		c.Attempt = s.record(c.Request)
		if !s.takes(c.Key) {
			// A real provider does not say whether to retry this.
			out.fail(http.StatusUnauthorized, c.Key)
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

// Say streams text, a few words at a time.
func (c *Call) Say(text string) {
	for piece := range slices.Chunk([]rune(text), max(12, len(text)/200)) {
		c.speaker.text(string(piece))
	}
}

// Shell calls the runtime's shell tool. The result comes with the next call.
func (c *Call) Shell(command string) { c.speaker.shell(command) }

// Tool calls a tool that Parley offers.
func (c *Call) Tool(name, arguments string) { c.speaker.call(name, arguments) }

// choices are those of a question, as both runtimes take them.
const choices = `"header":"Pick","options":[{"label":"Red","description":"Warm"},{"label":"Blue","description":"Cool"}]`

// Allow reports that a quarter of a 5-hour allowance is used. It must come before anything is said.
func (c *Call) Allow() {
	reset := strconv.FormatInt(time.Now().Add(2*time.Hour).Unix(), 10)
	for name, value := range map[string]string{
		"anthropic-ratelimit-unified-status":         "allowed",
		"anthropic-ratelimit-unified-5h-utilization": "0.25",
		"anthropic-ratelimit-unified-5h-reset":       reset,
		"x-codex-primary-used-percent":               "25",
		"x-codex-primary-window-minutes":             "300",
		"x-codex-primary-reset-at":                   reset,
	} {
		c.out.w.Header().Set(name, value)
	}
}

// Report sets the answer's usage, as JSON in the provider's format. It must come before anything is said.
func (c *Call) Report(usage string) { c.out.usage = usage }

// Decline ends one of Anthropic's answers as a refusal of that category.
func (c *Call) Decline(category string) { c.out.declined = category }

// Wait blocks until ready gives a value or the caller has gone. With nil it waits only for the caller to go.
func (c *Call) Wait(ready <-chan struct{}) {
	select {
	case <-ready:
	case <-c.ctx.Done():
		c.Cut()
	}
}

// Cut drops the connection.
func (c *Call) Cut() { panic(http.ErrAbortHandler) }

// Fail answers with an HTTP error, which quotes the key as real ones may. It must come before anything is said.
func (c *Call) Fail(status int) {
	c.out.w.Header().Set("X-Should-Retry", "false")
	c.out.fail(status, c.Key)
}

func (o *output) fail(status int, key string) {
	o.failed = true
	o.w.Header().Set("Content-Type", "application/json")
	o.w.WriteHeader(status)
	message := "scripted failure in /srv/model.go for key " + key
	fmt.Fprintf(o.w, `{"type":"error","error":{"type":"scripted_error","message":"%s"}}`, message)
}

// output is a response under way.
type output struct {
	w       http.ResponseWriter
	model   string
	tools   []gjson.Result
	streams bool
	failed  bool
	// usage is empty for the usual figures.
	usage    string
	declined string
}

// event sends a server-sent event. fields is JSON, less the braces and the type.
func (o *output) event(kind, fields string) {
	if !o.streams {
		return
	}
	o.w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(o.w, "event: %s\ndata: {%s}\n\n", kind, strings.TrimSuffix(`"type":"`+kind+`",`+fields, ","))
	_ = http.NewResponseController(o.w).Flush()
}

func quote(s string) string { return string(gjson.AppendJSONString(nil, s)) }

func newID(prefix string) string { return quote(prefix + "_" + rand.Text()) }
