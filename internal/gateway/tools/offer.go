package tools

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"parley/internal/gateway/tools/repair"
	"parley/internal/lib/async"
)

// Tool is something that an agent can call.
type Tool struct {
	// Server is empty for Parley's own.
	Server, Name string
	Description  string
	// Schema is as the server wrote it. The model gets Repaired in its place, unless that is nil.
	Schema   json.RawMessage
	Repaired *repair.Schema
	// ReadOnly is the server's word that the tool changes nothing.
	ReadOnly bool
	// Instructions are the server's, for all its tools.
	Instructions string
}

// FullName is the tool's name in the policy.
func (t Tool) FullName() string {
	if t.Server == "" {
		return t.Name
	}
	return t.Server + "." + t.Name
}

func (t Tool) restore(arguments json.RawMessage) (json.RawMessage, error) {
	if t.Repaired == nil {
		return arguments, nil
	}
	return t.Repaired.Restore(arguments)
}

// offered is a tool with its name for the model.
type offered struct {
	Tool
	name string
}

var unfit = regexp.MustCompile(`[^\w-]`)

// maxOffered leaves room, in the 64 characters that providers take, for what a runtime puts before a name.
const maxOffered = 48

// nameAll gives each tool a name that providers take, and that no earlier tool has.
func nameAll(all []Tool) (named []offered) {
	// Codex writes "-" as "_".
	key := func(name string) string { return strings.ReplaceAll(name, "-", "_") }
	taken := map[string]bool{}
	for _, t := range all {
		name := unfit.ReplaceAllString(t.FullName(), "_")
		needsDigest := len(name) > maxOffered || unfit.MatchString(t.Name)
		for seed := t.FullName(); needsDigest || taken[key(name)]; seed += "." {
			name = fmt.Sprintf("%.*s_%.3x", maxOffered-7, name, sha256.Sum256([]byte(seed)))
			needsDigest = false
		}
		taken[key(name)] = true
		named = append(named, offered{Tool: t, name: name})
	}
	return named
}

// Offer sets the tools, and tells a running runtime if they have changed.
func (s *Server) Offer(all []Tool) {
	if named := nameAll(all); !reflect.DeepEqual(named, s.offer.Get()) {
		s.offer.Set(named)
	}
}

// Followed reports whether the runtime listens for changes to the tools. If not, it knows only those of its start.
func (s *Server) Followed() bool { return s.followers.Load() > 0 }

// These queries make the server list only Parley's own tools, or only the others. They are for a runtime that can load
// a server's tools on demand only all together.
const (
	OnlyOwn     = "only=own"
	OnlyServers = "only=servers"
)

func (s *Server) list(ctx context.Context) []*mcp.Tool {
	var query string
	if request, ok := ctx.Value(requestKey{}).(*http.Request); ok {
		query = request.URL.RawQuery
	}
	// Codex refuses null for an empty list.
	all := []*mcp.Tool{}
	for _, t := range s.offer.Get() {
		listed := &mcp.Tool{Name: t.name, Description: t.Description, InputSchema: t.Schema}
		if t.Repaired != nil {
			listed.InputSchema = t.Repaired.JSON
		}
		leftOutBy := OnlyOwn
		if t.Server == "" {
			leftOutBy = OnlyServers
			listed.Meta = mcp.Meta{"anthropic/alwaysLoad": true}
		}
		if query != leftOutBy {
			all = append(all, listed)
		}
	}
	return all
}

// serveChanges streams a notification for each change to the tools.
func (s *Server) serveChanges(w http.ResponseWriter, r *http.Request) {
	s.followers.Add(1)
	defer s.followers.Add(-1)
	w.Header().Set("Content-Type", "text/event-stream")
	const notification = `data: {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}` + "\n\n"
	_, changed := s.offer.Watch()
	for http.NewResponseController(w).Flush() == nil {
		select {
		case <-changed:
			_, changed = s.offer.Watch()
			fmt.Fprint(w, notification)
		case <-time.After(heartbeat):
			fmt.Fprint(w, ":\n\n")
		case <-r.Context().Done():
			return
		}
	}
}

// catchUp is how long a runtime gets to hear of new tools. It does not say when it has.
const catchUp = 500 * time.Millisecond

// letRuntimeCatchUp holds back the result of a call that changed the tools, so that the model gets both together.
func (s *Server) letRuntimeCatchUp(ctx context.Context, changed <-chan struct{}) {
	if !async.IsClosed(changed) || !s.Followed() {
		return
	}
	select {
	case <-time.After(catchUp):
	case <-ctx.Done():
	}
}
