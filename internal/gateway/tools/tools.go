// Package tools is the part of a sandbox's gateway that offers every tool, Parley's own and others',
// as one MCP server.
package tools

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"parley/internal/lib/live"
)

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
	offer *live.Value[[]offered]
	// followers counts the streams on which the runtime hears of a change to the offer.
	followers atomic.Int32

	mu    sync.RWMutex
	grant Grant
	// turn ends when the grant is revoked.
	turn context.Context
}

// New returns a server for callers that hold token. It lists its tools at any time, and runs them only during a turn.
func New(token string) *Server {
	s := &Server{token: token, offer: live.Of[[]offered](nil)}
	options := &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
		// In these versions every runtime hears of changes in the same way, which is serveChanges.
		SupportedProtocolVersions: []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"},
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "parley", Version: "1"}, options)
	// The SDK's own list would panic on another server's odd schema.
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if call, ok := req.(*mcp.CallToolRequest); ok {
				return s.serveCall(ctx, call), nil
			}
			result, err := next(ctx, method, req)
			if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
				list.Tools = s.list(ctx)
			}
			return result, err
		}
	})
	s.mcp = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, MaxRequestBodyBytes: maxRequest, StreamKeepAlive: heartbeat,
	})
	return s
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

// requestKey leads to the HTTP request, whose context the SDK does not cancel its handlers with.
type requestKey struct{}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
		http.Error(w, "That is not this sandbox's token.", http.StatusForbidden)
		return
	}
	// Codex listens for changes only if it is given a session. The token is all that tells callers apart.
	w.Header().Set("Mcp-Session-Id", "parley")
	if r.Method == http.MethodGet {
		s.serveChanges(w, r)
		return
	}
	s.mcp.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestKey{}, r)))
}

func (s *Server) serveCall(ctx context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
	ctx, cancel := context.WithCancel(ctx)
	var beating sync.WaitGroup
	defer beating.Wait()
	defer cancel()
	if request, ok := ctx.Value(requestKey{}).(*http.Request); ok {
		defer context.AfterFunc(request.Context(), cancel)()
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
	all, changed := s.offer.Watch()
	i := slices.IndexFunc(all, func(o offered) bool { return o.name == p.Name })
	if i < 0 {
		return Result{}, errors.New("there is no such tool")
	}
	// The policy and the approver see the arguments as the server will.
	if arguments, err = all[i].restore(arguments); err != nil {
		return Result{}, err
	}
	defer s.letRuntimeCatchUp(ctx, changed)
	return s.grant(ctx, all[i].Tool, arguments)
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
