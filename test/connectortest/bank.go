// Package connectortest is an MCP server for tests, on the official SDK: a made-up bank.
package connectortest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Token begins every token that the bank takes. What follows it names the account.
const Token = "bank-dummy-token-"

const paySchema = `{"type":"object","required":["to","amount"],"properties":{
	"to":{"type":"string","format":"email"},
	"amount":{"type":"number","x-parley-mark":"amount","maximum":1000},
	"currency":{"enum":["EUR","USD"]}, "memo":{"type":"string"},
	"on":{"type":"string","format":"date"}, "urgent":{"type":"boolean"},
	"meta":{"type":"object"}}}`

// Bank has the tools pay, which is not read-only, and balance, hang and die, which are.
type Bank struct {
	mu       sync.Mutex
	payments []string
	grants   map[string]grant
	// Refreshes counts the sign-ins that were renewed.
	Refreshes atomic.Int32
	// Revoked makes the bank refuse every token.
	Revoked atomic.Bool
}

// Payments lists the arguments of each call of pay.
func (b *Bank) Payments() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.payments)
}

// Balance is what the tool of that name says to an account's holder.
func Balance(account string) string { return "balance-of-" + account + "-is-4711" }

func (b *Bank) server(account string, die func()) *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "bank", Version: "1"}, nil)
	add := func(name, schema string, readOnly bool, do func(context.Context, string) string) {
		tool := &mcp.Tool{
			Name:        name,
			Description: "The bank's " + name + ".",
			InputSchema: json.RawMessage(schema),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly},
		}
		s.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text := do(ctx, string(req.Params.Arguments))
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		})
	}
	add("pay", paySchema, false, func(_ context.Context, arguments string) string {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.payments = append(b.payments, arguments)
		return "Paid."
	})
	add("balance", `{"type":"object"}`, true, func(context.Context, string) string { return Balance(account) })
	add("hang", `{"type":"object"}`, true, func(ctx context.Context, _ string) string {
		<-ctx.Done()
		return ""
	})
	add("die", `{"type":"object"}`, true, func(context.Context, string) string {
		die()
		return ""
	})
	return s
}

// Main serves over stdio, for the holder of $BANK_TOKEN.
func Main() {
	account := strings.TrimPrefix(os.Getenv("BANK_TOKEN"), Token)
	server := new(Bank).server(account, func() { os.Exit(3) })
	_ = server.Run(context.Background(), &mcp.StdioTransport{}) // the server ends with its input
}

// Handler serves /mcp, and the OAuth sign-in to it.
func (b *Bank) Handler() http.Handler {
	type hangUp struct{}
	bearer := func(r *http.Request) (account string, ok bool) {
		return strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "+Token)
	}
	tools := mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		account, _ := bearer(r)
		return b.server(account, r.Context().Value(hangUp{}).(func()))
	}, &mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
	mux := http.NewServeMux()
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if _, ok := bearer(r); !ok || b.Revoked.Load() {
			metadata := "http://" + r.Host + "/.well-known/oauth-protected-resource"
			w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", metadata))
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		var died atomic.Bool
		answer := httptest.NewRecorder()
		ctx := context.WithValue(r.Context(), hangUp{}, func() { died.Store(true) })
		tools.ServeHTTP(answer, r.WithContext(ctx))
		if died.Load() {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // the caller may have left
	})
	b.oauth(mux)
	return mux
}
