// Package connector reaches the MCP servers that the owner has configured, from outside the agent's sandbox.
package connector

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"parley/internal/gateway/egress"
	"parley/internal/gateway/tools"
	"parley/internal/workspace/sandbox"
)

// Server has a URL or a Command.
type Server struct {
	Name string
	URL  string
	// Token is a bearer token for a shared server.
	Token   string
	Headers map[string]string

	// Command runs in a sandbox of its own. In Env, {token} stands for a person's token.
	Command, Env    []string
	Network, Mounts []string

	// Personal is empty for a shared server.
	Personal Personal
	// ClientID is for an OAuth server that does not register clients by itself.
	ClientID, ClientSecret string
	// Timeout bounds a call.
	Timeout time.Duration
}

// Personal is how each person connects to a server.
type Personal string

// The ways in which a person can connect.
const (
	ByToken Personal = "token"
	ByOAuth Personal = "oauth"
)

// Access is a server, and whose credential is used for it.
type Access struct {
	Server
	// Person is empty for a shared server.
	Person string
	// Since is when the holder connected.
	Since time.Time
	// Credential gives a token that is good now. It is nil for a shared server.
	Credential func(context.Context) (string, error)
}

// ErrRefused means that the server did not take the credential.
var ErrRefused = errors.New("the server refused the credential")

const (
	// listFor is how long a turn waits for a server's tools.
	listFor = 10 * time.Second
	// listLasts is how long a server's tools are then taken as known.
	listLasts  = 5 * time.Minute
	maxTools   = 200
	maxMessage = 16 << 20
)

// Dialer makes links, and remembers what servers offer.
type Dialer struct {
	Transport http.RoundTripper
	Sandbox   sandbox.Sandbox
	Egress    egress.Options
	// Dir takes the folders of the servers that are programs.
	Dir string
	// Refused is told of a host that such a program may not reach.
	Refused func(server, entry string)

	listings sync.Map
}

type listing struct {
	tools []tools.Tool
	at    time.Time
}

// Link is one conversation's way to a server. It connects when it is used, and again after a failure.
type Link struct {
	Access
	dialer *Dialer
	// lock holds a value while current is being read or replaced.
	lock    chan struct{}
	current *session
	// used is the last token that Credential gave.
	used atomic.Pointer[string]
}

// Link returns a link that must be closed.
func (d *Dialer) Link(a Access) *Link {
	return &Link{Access: a, dialer: d, lock: make(chan struct{}, 1)}
}

// LastToken is the person's token that was last sent, or "".
func (l *Link) LastToken() string {
	if token := l.used.Load(); token != nil {
		return *token
	}
	return ""
}

func (l *Link) credential(ctx context.Context) (string, error) {
	token, err := l.Credential(ctx)
	l.used.Store(&token)
	return token, err
}

// session returns a session that must be released.
func (l *Link) session(ctx context.Context) (*session, error) {
	select {
	case l.lock <- struct{}{}:
		defer func() { <-l.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l.current != nil && !l.current.broken.Load() {
		l.current.users.Add(1)
		return l.current, nil
	}
	l.current.release()
	l.current = nil
	s, err := l.connect(ctx)
	if err != nil {
		return nil, err
	}
	// The link is one user, and the caller the other.
	s.users.Add(2)
	l.current = s
	return s, nil
}

// Close ends the session, and a program's sandbox. No call may be under way.
func (l *Link) Close() { l.current.close() }

// Tools lists the server's tools. If the server is down, it gives the last list that it got, if there is one.
func (l *Link) Tools(ctx context.Context) ([]tools.Tool, error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%v %s %d", l.Server, l.Person, l.Since.UnixMicro()))
	found, _ := l.dialer.listings.Load(key)
	last, known := found.(listing)
	if known && time.Since(last.at) < listLasts {
		return last.tools, nil
	}
	all, err := l.list(ctx)
	if err != nil && known {
		return last.tools, nil
	}
	if err != nil {
		return nil, err
	}
	l.dialer.listings.Store(key, listing{tools: all, at: time.Now()})
	return all, nil
}

func (l *Link) list(ctx context.Context) (all []tools.Tool, err error) {
	ctx, cancel := context.WithTimeout(ctx, listFor)
	defer cancel()
	s, err := l.session(ctx)
	if err != nil {
		return nil, err
	}
	defer s.release()
	for t, err := range s.Tools(ctx, nil) {
		if err != nil {
			return nil, s.failed(err)
		}
		if len(all) == maxTools {
			break
		}
		schema, _ := json.Marshal(t.InputSchema) // it was read from JSON
		// One schema that is not an object's would have the provider refuse every call of the model.
		if gjson.GetBytes(schema, "type").Str != "object" {
			continue
		}
		all = append(all, tools.Tool{
			Server:      l.Name,
			Name:        t.Name,
			Description: cmp.Or(t.Description, t.Title),
			Schema:      inOrder(schema),
			ReadOnly:    t.Annotations != nil && t.Annotations.ReadOnlyHint,
		})
	}
	return all, nil
}

// Call makes a call once. After a failure it may or may not have had its effect.
func (l *Link) Call(ctx context.Context, tool string, arguments json.RawMessage) (tools.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, l.Timeout)
	defer cancel()
	// A program has its token from its start, so it would not notice one that is erased.
	if l.Credential != nil {
		if _, err := l.credential(ctx); err != nil {
			return tools.Result{}, err
		}
	}
	params := mcp.CallToolParams{Name: tool, Arguments: arguments}
	result, unheard, err := l.send(ctx, params)
	if unheard {
		result, _, err = l.send(ctx, params)
	}
	return result, err
}

// send makes one attempt at a call. unheard is set if the attempt failed before the server looked at the call.
func (l *Link) send(ctx context.Context, params mcp.CallToolParams) (_ tools.Result, unheard bool, _ error) {
	s, err := l.session(ctx)
	if err != nil {
		return tools.Result{}, false, err
	}
	var forgotten atomic.Bool
	got, err := s.CallTool(context.WithValue(ctx, unheardKey{}, &forgotten), &params)
	s.release()
	if err != nil {
		return tools.Result{}, forgotten.Load(), s.failed(err)
	}
	return resultOf(got), false, nil
}

// resultOf gives structured content as text, since a runtime that is given both shows the model only that.
func resultOf(got *mcp.CallToolResult) tools.Result {
	r := tools.Result{Content: got.Content, Failed: got.IsError}
	if len(r.Content) == 0 {
		structured, _ := json.Marshal(got.StructuredContent) // it was read from JSON
		r.Content = tools.Text(string(structured)).Content
	}
	return r
}

// Check counts a server's tools, on a connection of its own.
func (d *Dialer) Check(ctx context.Context, a Access) (int, error) {
	l := d.Link(a)
	defer l.Close()
	all, err := l.list(ctx)
	return len(all), err
}
