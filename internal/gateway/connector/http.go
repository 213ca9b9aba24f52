package connector

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// connectOverHTTP connects to a server that has a URL. As the protocol prescribes, a server that turns down streamable
// HTTP is taken for one that speaks only SSE.
func (l *Link) connectOverHTTP(ctx context.Context, s *session) (*mcp.ClientSession, error) {
	server, _ := url.Parse(l.URL) // the configuration has checked it
	signed := signer{link: l, session: s, server: server}
	var first attempt
	connected, err := l.client(s).Connect(first.in(ctx), &mcp.StreamableClientTransport{
		Endpoint:     l.URL,
		HTTPClient:   &http.Client{Transport: listener{signer: signed}},
		MaxEventSize: maxMessage,
	}, nil)
	if err == nil || !slices.Contains(notStreamable, first.status()) {
		return connected, err
	}
	older := &mcp.SSEClientTransport{
		Endpoint:     l.URL,
		HTTPClient:   &http.Client{Transport: signed},
		MaxEventSize: maxMessage,
	}
	connected, sseErr := l.client(s).Connect(ctx, older, &mcp.ClientSessionOptions{ProtocolVersion: lastWithSSE})
	if sseErr != nil {
		return nil, fmt.Errorf("%w; and as an SSE server: %w", err, sseErr)
	}
	return connected, nil
}

var notStreamable = []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}

// lastWithSSE is the last version of the protocol whose handshake an SSE server knows.
const lastWithSSE = "2025-11-25"

// attempt notes how a server turned down the last message that was posted under a context.
type attempt struct{ refusal atomic.Pointer[httpRefusal] }

type httpRefusal struct {
	status int
	// says is the start of the answer, unless that is a web page.
	says string
}

type attemptKey struct{}

func (a *attempt) in(ctx context.Context) context.Context {
	return context.WithValue(ctx, attemptKey{}, a)
}

// status is 0 if the server turned nothing down.
func (a *attempt) status() int {
	if refusal := a.refusal.Load(); refusal != nil {
		return refusal.status
	}
	return 0
}

// maxRefusal is how much is read of an answer with an error status.
const maxRefusal = 64 << 10

func (a *attempt) note(resp *http.Response) {
	if resp.StatusCode < http.StatusBadRequest {
		a.refusal.Store(nil)
		return
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusal)) // the status says enough
	resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
	refusal := &httpRefusal{status: resp.StatusCode}
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		refusal.says = strings.TrimSpace(string(body))
	}
	a.refusal.Store(refusal)
}

// signer adds the credential to a session's requests, and notes what the answers say of the session.
type signer struct {
	link    *Link
	session *session
	server  *url.URL
}

func (s signer) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := s.send(r)
	s.session.refused.Store(errors.Is(err, ErrRefused) || err == nil && resp.StatusCode == http.StatusUnauthorized)
	if err != nil {
		return nil, err
	}
	if a, ok := r.Context().Value(attemptKey{}).(*attempt); ok && r.Method == http.MethodPost {
		a.note(resp)
	}
	// The SDK bounds only the events of a stream.
	if !isStream(resp) {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessage)
	}
	return resp, nil
}

func isStream(resp *http.Response) bool {
	return resp.StatusCode == http.StatusOK && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")
}

// send makes a request that ends when the session is hung up.
func (s signer) send(r *http.Request) (*http.Response, error) {
	if r.URL.Host != s.server.Host || r.URL.Scheme != s.server.Scheme {
		return nil, errors.New("it redirects to another host, which is not given the credential")
	}
	ctx, cancel := context.WithCancel(r.Context())
	stop := context.AfterFunc(s.session.open, cancel)
	context.AfterFunc(ctx, func() { stop() })
	r = r.Clone(ctx)
	if err := s.sign(r); err != nil {
		return nil, err
	}
	return s.link.dialer.Transport.RoundTrip(r)
}

func (s signer) sign(r *http.Request) (err error) {
	token := s.link.Token
	if s.link.Credential != nil {
		if token, err = s.link.credential(r.Context()); err != nil {
			return err
		}
	}
	for name, value := range s.link.Headers {
		r.Header.Set(name, value)
	}
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	return nil
}
