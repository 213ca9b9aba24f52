package connector

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"parley/internal/gateway/tools"
)

// serving is a stateful server with one tool for each name.
func serving(named map[string]func(context.Context)) http.Handler {
	s := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	for name, do := range named {
		tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}
		s.AddTool(tool, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			do(ctx)
			return &mcp.CallToolResult{}, nil
		})
	}
	options := &mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, options)
}

func link(t *testing.T, server *httptest.Server) *Link {
	dialer := &Dialer{Transport: server.Client().Transport}
	l := dialer.Link(Access{Server: Server{URL: server.URL, Timeout: time.Minute}})
	t.Cleanup(server.Close)
	t.Cleanup(l.Close)
	return l
}

func call(ctx context.Context, l *Link, name string) (tools.Result, error) {
	return l.Call(ctx, tools.Tool{Name: name}, []byte("{}"), nil)
}

func TestASK7ACallIsRepeatedOnlyIfTheServerNeverSawIt(t *testing.T) {
	var paid atomic.Int32
	var current atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		current.Load().(http.Handler).ServeHTTP(w, r)
	}))
	var restart func()
	restart = func() {
		current.Store(serving(map[string]func(context.Context){"pay": func(context.Context) {
			if paid.Add(1) == 1 {
				time.Sleep(200 * time.Millisecond)
				restart()
				server.CloseClientConnections()
			}
		}}))
	}
	restart()
	l := link(t, server)
	for i, fails := range []bool{true, false, false} {
		if _, err := call(t.Context(), l, "pay"); (err != nil) != fails || int(paid.Load()) != i+1 {
			t.Fatalf("call %d gave %v, and %d were made", i+1, err, paid.Load())
		}
		restart()
	}
}

func TestASK2OneCallsFailureLeavesTheOthers(t *testing.T) {
	began, finish, paid := make(chan struct{}), make(chan struct{}), make(chan error)
	l := link(t, httptest.NewServer(serving(map[string]func(context.Context){
		"pay":  func(context.Context) { close(began); <-finish },
		"hang": func(ctx context.Context) { <-ctx.Done() },
		"look": func(context.Context) {},
	})))
	go func() { _, err := call(t.Context(), l, "pay"); paid <- err }()
	<-began
	briefly, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, hung := call(briefly, l, "hang")
	_, looked := call(t.Context(), l, "look")
	close(finish)
	if err := <-paid; err != nil || hung == nil || looked != nil {
		t.Errorf("pay gave %v, hang %v and look %v", err, hung, looked)
	}
}

func TestAnAnswerWithNoEndIsGivenUp(t *testing.T) {
	l := link(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		piece := make([]byte, 1<<20)
		for {
			if _, err := w.Write(piece); err != nil {
				return
			}
		}
	})))
	if _, err := call(t.Context(), l, "look"); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("got %v", err)
	}
}
