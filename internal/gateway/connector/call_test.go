package connector

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"parley/internal/gateway/tools"
)

// intercepting is a server with the tool pay. first gets each request with its body, and says if it has answered.
func intercepting(paid *atomic.Int32, first func(http.ResponseWriter, *http.Request, string) bool) *httptest.Server {
	next := serving(map[string]func(context.Context){"pay": func(context.Context) { paid.Add(1) }})
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !first(w, r, string(body)) {
			next.ServeHTTP(w, r)
		}
	}))
}

func TestMCP3AnHTTPErrorHasTheServersWords(t *testing.T) {
	for _, c := range []struct {
		status     int
		kind, body string
		want       Rejection
	}{
		{429, "text/plain", "Wait a minute.", Rejection{Says: "HTTP 429: Wait a minute.", Unheard: true}},
		{502, "text/html", "<h1>nginx</h1>", Rejection{Says: "HTTP 502"}},
		{
			403, "application/json", `{"jsonrpc":"2.0","id":1,"error":{"code":-32003,"message":"No scope."}}`,
			Rejection{Says: "error -32003: No scope."},
		},
	} {
		l := link(t, intercepting(new(atomic.Int32), func(w http.ResponseWriter, _ *http.Request, body string) bool {
			if !strings.Contains(body, "tools/call") {
				return false
			}
			w.Header().Set("Content-Type", c.kind)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
			return true
		}))
		_, err := call(t.Context(), l, "pay")
		if got, _ := errors.AsType[Rejection](err); got != c.want {
			t.Errorf("%d gave %#v, want %#v", c.status, err, c.want)
		}
	}
}

func TestMCP4AStreamOfChangesThatStallsCostsNoCall(t *testing.T) {
	t.Parallel()
	l := link(t, intercepting(new(atomic.Int32), func(_ http.ResponseWriter, r *http.Request, _ string) bool {
		if r.Method == http.MethodGet {
			<-r.Context().Done()
		}
		return r.Method == http.MethodGet
	}))
	if _, err := call(t.Context(), l, "pay"); err != nil {
		t.Error(err)
	}
}

func TestMCP6ACallClearedAsReadOnlyIsNotMadeIfItsToolNoLongerIs(t *testing.T) {
	var paid atomic.Int32
	l := link(t, intercepting(&paid, func(http.ResponseWriter, *http.Request, string) bool { return false }))
	_, err := l.Call(t.Context(), tools.Tool{Name: "pay", ReadOnly: true}, []byte("{}"), nil)
	if !errors.Is(err, ErrChanged) || paid.Load() > 0 {
		t.Errorf("got %v, after %d payments", err, paid.Load())
	}
}
