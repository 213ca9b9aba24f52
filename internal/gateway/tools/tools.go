// Package tools is the part of a sandbox's gateway that offers every tool, Parley's own and others',
// as one MCP server.
package tools

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Tool is something that an agent can call.
type Tool struct {
	// Server is empty for Parley's own.
	Server, Name string
	Description  string
	Schema       json.RawMessage
	// ReadOnly is the server's word that the tool changes nothing.
	ReadOnly bool
}

// FullName is the tool's name in the policy.
func (t Tool) FullName() string {
	if t.Server == "" {
		return t.Name
	}
	return t.Server + "." + t.Name
}

var unfit = regexp.MustCompile(`[^\w-]`)

// maxOffered leaves room, in the 64 characters that providers take, for what a runtime puts before a name.
const maxOffered = 48

// offered is the tool's name for the model.
func (t Tool) offered() string {
	name := unfit.ReplaceAllString(t.FullName(), "_")
	if len(name) > maxOffered || unfit.MatchString(t.Name) {
		name = fmt.Sprintf("%.*s_%.3x", maxOffered-7, name, sha256.Sum256([]byte(t.FullName())))
	}
	return name
}

// Result is what the model gets of a call.
type Result struct {
	Content []mcp.Content
	Failed  bool
}

// Text is a result of one text.
func Text(text string) Result { return Result{Content: []mcp.Content{&mcp.TextContent{Text: text}}} }

// Grant runs one turn's calls, which may come at the same time. arguments is a JSON object with no member twice.
// An error's text goes to the model.
type Grant func(ctx context.Context, tool Tool, arguments json.RawMessage) (Result, error)

const (
	// maxRequest bounds a call's arguments.
	maxRequest = 1 << 20
	// heartbeat keeps a runtime from giving up on a call that waits for a person.
	heartbeat = 10 * time.Second
)

// Server serves one sandbox.
type Server struct {
	token string
	mcp   http.Handler

	mu    sync.RWMutex
	tools []Tool
	grant Grant
	// turn ends when the grant is revoked.
	turn context.Context
}

// New returns a server for callers that hold token. It lists its tools at any time, and runs them only during a turn.
func New(token string) *Server {
	s := &Server{token: token}
	options := &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}}
	server := mcp.NewServer(&mcp.Implementation{Name: "parley", Version: "1"}, options)
	// The SDK's own list would panic on another server's odd schema.
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if call, ok := req.(*mcp.CallToolRequest); ok {
				return s.serveCall(ctx, call), nil
			}
			result, err := next(ctx, method, req)
			if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
				list.Tools = s.list()
			}
			return result, err
		}
	})
	s.mcp = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, MaxRequestBodyBytes: maxRequest, StreamKeepAlive: heartbeat,
	})
	return s
}

// Offer sets the tools. A runtime reads them when it starts.
func (s *Server) Offer(tools []Tool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools = tools
}

func (s *Server) list() []*mcp.Tool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	// Codex refuses null for an empty list.
	all := []*mcp.Tool{}
	for _, t := range s.tools {
		all = append(all, &mcp.Tool{Name: t.offered(), Description: t.Description, InputSchema: t.Schema})
	}
	return all
}

// Grant lets calls through until revoke, which ends those under way and waits for them.
func (s *Server) Grant(g Grant) (revoke func()) {
	ctx, cancel := context.WithCancel(context.Background())
	set := func(g Grant) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.grant = g
		s.turn = ctx
	}
	set(g)
	return func() {
		cancel()
		set(nil)
	}
}

// hungUp is the key of a request's own context, which the SDK does not cancel its handlers with.
type hungUp struct{}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
		http.Error(w, "That is not this sandbox's token.", http.StatusForbidden)
		return
	}
	s.mcp.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), hungUp{}, r.Context())))
}

func (s *Server) serveCall(ctx context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
	ctx, cancel := context.WithCancel(ctx)
	var beating sync.WaitGroup
	defer beating.Wait()
	defer cancel()
	if request, ok := ctx.Value(hungUp{}).(context.Context); ok {
		defer context.AfterFunc(request, cancel)()
	}
	if req.Params.GetProgressToken() != nil {
		beating.Go(func() { sendHeartbeats(ctx, req) })
	}
	result, err := s.call(ctx, cancel, req.Params)
	if err != nil {
		result = Result{Content: Text(err.Error()).Content, Failed: true}
	}
	return &mcp.CallToolResult{Content: result.Content, IsError: result.Failed}
}

// sendHeartbeats reports progress on a call until ctx ends.
func sendHeartbeats(ctx context.Context, req *mcp.CallToolRequest) {
	for beat := 1.0; ctx.Err() == nil; beat++ {
		progress := &mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: beat}
		_ = req.Session.NotifyProgress(ctx, progress) // the caller may have left
		select {
		case <-time.After(heartbeat):
		case <-ctx.Done():
		}
	}
}

func (s *Server) call(ctx context.Context, cancel func(), p *mcp.CallToolParamsRaw) (Result, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.grant == nil {
		return Result{}, errors.New("no turn is running")
	}
	defer context.AfterFunc(s.turn, cancel)()
	arguments, err := canonical(p.Arguments)
	if err != nil {
		return Result{}, err
	}
	for _, t := range s.tools {
		if t.offered() == p.Name {
			return s.grant(ctx, t, arguments)
		}
	}
	return Result{}, errors.New("there is no such tool")
}

// canonical writes arguments anew, so that a repeated key cannot show people one thing and the server another.
func canonical(arguments json.RawMessage) (json.RawMessage, error) {
	var object map[string]any
	in := json.NewDecoder(bytes.NewReader(arguments))
	in.UseNumber()
	if len(arguments) > 0 && in.Decode(&object) != nil {
		return nil, errors.New("the arguments are not a JSON object")
	}
	if object == nil {
		return []byte("{}"), nil
	}
	var text bytes.Buffer
	out := json.NewEncoder(&text)
	out.SetEscapeHTML(false)
	err := out.Encode(object)
	return bytes.TrimSpace(text.Bytes()), err
}

// Masked hides secrets in the result's texts.
func (r Result) Masked(mask func(string) string) Result {
	for _, c := range r.Content {
		switch c := c.(type) {
		case *mcp.TextContent:
			c.Text = mask(c.Text)
		case *mcp.EmbeddedResource:
			if c.Resource != nil {
				c.Resource.Text = mask(c.Resource.Text)
			}
		}
	}
	return r
}
