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
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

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

func TestASK7ACallThatIsGivenUpIsNotTakenForUnheard(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	var l *Link
	// An open question keeps the call from returning before its cancellation has been turned down.
	var question atomic.Pointer[spell]
	l = link(t, intercepting(new(atomic.Int32), func(w http.ResponseWriter, r *http.Request, body string) bool {
		switch {
		case strings.Contains(body, "tools/call"):
			question.Store(l.calls.pause())
			giveUp()
			<-r.Context().Done()
		case strings.Contains(body, "notifications/cancelled"):
			w.WriteHeader(http.StatusNotFound)
			time.AfterFunc(100*time.Millisecond, func() { l.calls.resume(question.Load()) })
		default:
			return false
		}
		return true
	}))
	_, err := call(ctx, l, "pay")
	if _, notMade := errors.AsType[NotStarted](err); notMade || !errors.Is(err, context.Canceled) {
		t.Errorf("got %#v", err)
	}
}

func TestMCP7AServerCannotAskWithoutEnd(t *testing.T) {
	var c calls
	var asked int
	_, done := c.begin(t.Context(), time.Minute, func(context.Context, Question) (Answer, error) {
		asked++
		return Answer{Action: Decline}, nil
	})
	defer done()
	huge := &mcp.ElicitParams{RequestedSchema: map[string]string{"title": strings.Repeat("x", maxFields)}}
	if _, err := c.elicit(t.Context(), &mcp.ElicitRequest{Params: huge}); err == nil || asked > 0 {
		t.Errorf("a huge question gave %v, and was asked %d times", err, asked)
	}
	for range 2 * maxQuestions {
		if _, err := c.elicit(t.Context(), &mcp.ElicitRequest{Params: &mcp.ElicitParams{}}); err != nil {
			t.Fatal(err)
		}
	}
	if asked != maxQuestions {
		t.Errorf("people were asked %d times", asked)
	}
}
