// Package tools is the part of the sandbox's door that offers Parley's tools, as one MCP server.
package tools

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Grant is what the tools do in one turn. An error's text goes to the model.
type Grant struct {
	// Attach adds a file from the working tree to the answer.
	Attach func(ctx context.Context, path string) error
}

// Server serves one sandbox.
type Server struct {
	token string
	mcp   http.Handler

	mu    sync.RWMutex
	grant *Grant
}

type attachInput struct {
	Path string `json:"path" jsonschema:"the file's path in the working tree"`
}

// New returns a server for callers that hold token. It lists its tools at any time, and runs them only during a turn.
func New(token string) *Server {
	s := &Server{token: token}
	server := mcp.NewServer(&mcp.Implementation{Name: "parley", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{
		Name: "attach", Description: "Attach a file from your working tree to your answer, so that people can open it. Up to 25 MB.",
	}, s.attach)
	s.mcp = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	return s
}

// Grant lets calls through until revoke, which waits for those under way.
func (s *Server) Grant(g Grant) (revoke func()) {
	set := func(g *Grant) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.grant = g
	}
	set(&g)
	return func() { set(nil) }
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
		http.Error(w, "That is not this sandbox's token.", http.StatusForbidden)
		return
	}
	s.mcp.ServeHTTP(w, r)
}

func (s *Server) attach(ctx context.Context, _ *mcp.CallToolRequest, in attachInput) (*mcp.CallToolResult, any, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.grant == nil {
		return nil, nil, errors.New("no turn is running")
	}
	if err := s.grant.Attach(ctx, in.Path); err != nil {
		return nil, nil, err
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Attached. It follows your answer."}}}, nil, nil
}
