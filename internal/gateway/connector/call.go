package connector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"parley/internal/gateway/tools"
)

// ErrChanged means that a call was not made, because its tool is gone or is no longer read-only.
var ErrChanged = errors.New("the server has changed that tool, so the call was not made")

// NotStarted is why a call was not made: its server has not started.
type NotStarted struct{ error }

func (n NotStarted) Unwrap() error { return n.error }

// Rejection is a server's own word on why a call failed.
type Rejection struct {
	Says string
	// Unheard is true if the server turned the call down before it ran it.
	Unheard bool
}

func (r Rejection) Error() string { return r.Says }

// Call makes a call once. After a failure it may or may not have had its effect. ask takes the questions that the
// server has for people meanwhile.
func (l *Link) Call(ctx context.Context, t tools.Tool, arguments json.RawMessage, ask Asker) (tools.Result, error) {
	// A program has its token from its start, so it would not notice one that is erased.
	if l.Credential != nil {
		if _, err := l.credential(ctx); err != nil {
			return tools.Result{}, err
		}
	}
	result, forgotten, err := l.send(ctx, t, arguments, ask)
	if forgotten {
		result, _, err = l.send(ctx, t, arguments, ask)
	}
	return result, err
}

// send makes one attempt at a call. forgotten is true if the server had forgotten the session, and so did not look at
// the call.
func (l *Link) send(
	ctx context.Context, t tools.Tool, arguments json.RawMessage, ask Asker,
) (_ tools.Result, forgotten bool, _ error) {
	s := l.session()
	defer s.release()
	starting, cancel := context.WithTimeoutCause(ctx, l.Timeout, ErrStarting)
	defer cancel()
	if err := s.await(starting); err != nil {
		return tools.Result{}, false, NotStarted{err}
	}
	// The call may have been cleared by an earlier listing.
	listing, _ := l.Known()
	if now, exists := listing.find(t.Name); !exists || t.ReadOnly && !now.ReadOnly {
		return tools.Result{}, false, ErrChanged
	}
	var a attempt
	timed, done := l.calls.begin(a.in(ctx), l.Timeout, ask)
	result, err := s.call(timed, listing, t.Name, arguments)
	refusal := a.refusal.Load()
	if err != nil && timed.Err() != nil {
		err = context.Cause(timed)
		// What the server turned down may be the notice that the call is given up, which says nothing of the call.
		refusal = nil
	}
	done()
	if err != nil {
		forgotten = refusal != nil && refusal.status == http.StatusNotFound
		return tools.Result{}, forgotten, s.failed(err, refusal)
	}
	s.settle(ctx)
	return result, false, nil
}

func (s *session) call(ctx context.Context, in Listing, name string, arguments json.RawMessage) (tools.Result, error) {
	switch name {
	case in.listResources:
		return s.listResources(ctx, arguments)
	case in.readResource:
		return s.readResource(ctx, arguments)
	}
	got, err := s.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		return tools.Result{}, err
	}
	return resultOf(got), nil
}

// resultOf adds structured content as text, since a runtime that is given both shows the model only one of them.
func resultOf(got *mcp.CallToolResult) tools.Result {
	r := tools.Result{Content: got.Content, Failed: got.IsError}
	structured, _ := json.Marshal(got.StructuredContent) // it was read from JSON
	repeats := func(c mcp.Content) bool {
		text, isText := c.(*mcp.TextContent)
		return isText && sameJSON([]byte(text.Text), structured)
	}
	if string(structured) != "null" && !slices.ContainsFunc(r.Content, repeats) {
		r.Content = append(r.Content, &mcp.TextContent{Text: string(structured)})
	}
	return r
}

func sameJSON(a, b []byte) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}

// sdkErrors are the SDK's own, which it gives the type of a server's.
var sdkErrors = []string{"rejected by transport", "connection is closing"}

// unheardCodes say that the server did not run the call.
var unheardCodes = []int64{
	jsonrpc.CodeInvalidParams, jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound, mcp.CodeURLElicitationRequired,
}

// failed gives the session up, unless the server answered within it.
func (s *session) failed(err error, refusal *httpRefusal) error {
	answer, answered := errors.AsType[*jsonrpc.Error](err)
	answered = answered && !slices.Contains(sdkErrors, answer.Message)
	if !answered || refusal != nil {
		s.broken.Store(true)
	}
	switch {
	case s.refused.Load():
		return ErrRefused
	case answered:
		says := strings.TrimSpace(fmt.Sprintf("error %d: %s %s", answer.Code, answer.Message, answer.Data))
		return Rejection{Says: says, Unheard: slices.Contains(unheardCodes, answer.Code)}
	case refusal != nil:
		says := strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", refusal.status, refusal.says), ": ")
		return Rejection{Says: says, Unheard: refusal.status < http.StatusInternalServerError}
	}
	return err
}
