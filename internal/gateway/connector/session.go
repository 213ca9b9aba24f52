package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"parley/internal/gateway/egress"
	"parley/internal/workspace/sandbox"
)

// session is a connection to a server.
type session struct {
	*mcp.ClientSession
	// broken is set once the next call needs a new one, and refused if the credential was the cause.
	broken, refused atomic.Bool
	// hangUp ends the requests under way, or the program.
	hangUp  func()
	waiting sync.WaitGroup
	users   atomic.Int32
}

// release closes it after its last user, so that one call's failure does not end the others.
func (s *session) release() {
	if s != nil && s.users.Add(-1) == 0 {
		s.close()
	}
}

// unheardKey leads to a flag that is set if the server had forgotten the session when a call was sent, and so did not look at it.
type unheardKey struct{}

var client = &mcp.Implementation{Name: "parley", Version: "1"}

func (l *Link) connect(ctx context.Context) (_ *session, err error) {
	s := &session{hangUp: func() {}}
	var transport mcp.Transport
	if l.URL != "" {
		transport = l.overHTTP(s)
	} else if transport, err = l.overPipes(ctx, s); err != nil {
		s.hangUp()
		return nil, err
	}
	defer context.AfterFunc(ctx, s.hangUp)()
	if s.ClientSession, err = mcp.NewClient(client, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}).Connect(ctx, transport, nil); err != nil {
		s.hangUp()
		return nil, s.failed(err)
	}
	s.waiting.Go(func() {
		_ = s.Wait() // the next call has the cause, if it fails again
		s.broken.Store(true)
	})
	return s, nil
}

// failed gives the session up, unless the server itself turned the request down.
func (s *session) failed(err error) error {
	if s.refused.Load() {
		err = ErrRefused
	}
	if rejection, ok := errors.AsType[*jsonrpc.Error](err); ok && rejection.Code == jsonrpc.CodeInvalidParams {
		return Rejection(rejection.Message)
	}
	s.broken.Store(true)
	return err
}

// Rejection is a server's own word on a call's arguments.
type Rejection string

func (r Rejection) Error() string { return string(r) }

func (s *session) close() {
	if s == nil {
		return
	}
	// The server gets a moment to hear that the session is over.
	patience := time.AfterFunc(time.Second, s.hangUp)
	s.Close()
	patience.Stop()
	s.hangUp()
	s.waiting.Wait()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (l *Link) overHTTP(s *session) mcp.Transport {
	open, hangUp := context.WithCancel(context.Background())
	s.hangUp = hangUp
	own, _ := url.Parse(l.URL)
	sign := func(r *http.Request) (_ *http.Response, err error) {
		if r.URL.Host != own.Host || r.URL.Scheme != own.Scheme {
			return nil, errors.New("it redirects to another host, which is not given the credential")
		}
		ctx, cancel := context.WithCancel(r.Context())
		stop := context.AfterFunc(open, cancel)
		context.AfterFunc(ctx, func() { stop() })
		r, token := r.Clone(ctx), l.Token
		if l.Credential != nil {
			if token, err = l.credential(ctx); err != nil {
				s.refused.Store(errors.Is(err, ErrRefused))
				return nil, err
			}
		}
		for name, value := range l.Headers {
			r.Header.Set(name, value)
		}
		if token != "" {
			r.Header.Set("Authorization", "Bearer "+token)
		}
		resp, err := l.dialer.Transport.RoundTrip(r)
		s.refused.Store(err == nil && resp.StatusCode == http.StatusUnauthorized)
		if unheard, ok := ctx.Value(unheardKey{}).(*atomic.Bool); ok && err == nil && r.Method == http.MethodPost && resp.StatusCode == http.StatusNotFound {
			unheard.Store(true)
		}
		// The SDK bounds only the events of a stream.
		if err == nil && (resp.StatusCode != http.StatusOK || !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")) {
			resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessage)
		}
		return resp, err
	}
	return &mcp.StreamableClientTransport{Endpoint: l.URL, HTTPClient: &http.Client{Transport: roundTripper(sign)}, DisableStandaloneSSE: true, MaxEventSize: maxMessage}
}

func (l *Link) overPipes(ctx context.Context, s *session) (_ mcp.Transport, err error) {
	var token string
	if l.Credential != nil {
		token, err = l.credential(ctx)
	}
	if err := errors.Join(err, os.MkdirAll(l.dialer.Dir, 0o700)); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(l.dialer.Dir, "mcp-")
	if err != nil {
		return nil, err
	}
	proxy := l.dialer.Egress
	proxy.Network, proxy.Refused = l.Network, func(entry string) { l.dialer.Refused(l.Name, entry) }
	box, err := l.dialer.Sandbox.Open(ctx, sandbox.Spec{Dir: dir, Mounts: l.Mounts, Gateway: egress.New(proxy), Limits: sandbox.UsualLimits})
	if err != nil {
		return nil, errors.Join(err, sandbox.Erase(dir))
	}
	s.hangUp = sync.OnceFunc(func() {
		box.Close()
		_ = sandbox.Erase(dir) // what is left goes at the next start
	})
	p, err := box.Start(ctx, l.command(token))
	if err != nil {
		return nil, err
	}
	return &mcp.IOTransport{Reader: lastWords{p}, Writer: p.Stdin(), MaxLineLength: maxMessage}, nil
}

// command runs the program where the sandbox shows it, or else brings in that one file.
func (s Server) command(token string) sandbox.Command {
	cmd := sandbox.Command{Program: "/bin/bash", Args: append([]string{"-c", `exec "$@"`, s.Name}, s.Command...)}
	program := s.Command[0]
	if filepath.IsAbs(program) && !slices.ContainsFunc(append([]string{"/usr", "/bin"}, s.Mounts...), func(dir string) bool { return strings.HasPrefix(program, dir+"/") }) {
		cmd.Program, cmd.Args = program, s.Command[1:]
	}
	for _, pair := range s.Env {
		cmd.Env = append(cmd.Env, strings.ReplaceAll(pair, "{token}", token))
	}
	return cmd
}

// lastWords reads a program's output, and ends with why the program did.
type lastWords struct{ sandbox.Process }

func (p lastWords) Read(b []byte) (int, error) {
	n, err := p.Stdout().Read(b)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(p.Wait(), err)
	}
	return n, err
}

func (p lastWords) Close() error {
	p.Kill()
	return nil
}

// inOrder puts the required properties first, in their order. The SDK has lost the order in which they were written.
func inOrder(schema json.RawMessage) json.RawMessage {
	var whole, properties map[string]json.RawMessage
	var required []string
	if json.Unmarshal(schema, &whole) != nil || json.Unmarshal(whole["properties"], &properties) != nil {
		return schema
	}
	_ = json.Unmarshal(whole["required"], &required) // it may have none
	var members []string
	for _, name := range append(required, slices.Sorted(maps.Keys(properties))...) {
		if quoted, _ := json.Marshal(name); properties[name] != nil {
			members = append(members, string(quoted)+":"+string(properties[name]))
			delete(properties, name)
		}
	}
	whole["properties"] = []byte("{" + strings.Join(members, ",") + "}")
	ordered, _ := json.Marshal(whole)
	return ordered
}
