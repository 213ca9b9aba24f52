package connector

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// overHTTP gives a session its way to a server that has a URL.
func (l *Link) overHTTP(s *session) mcp.Transport {
	open, hangUp := context.WithCancel(context.Background())
	s.hangUp = hangUp
	server, _ := url.Parse(l.URL) // the configuration has checked it
	return &mcp.StreamableClientTransport{
		Endpoint:             l.URL,
		HTTPClient:           &http.Client{Transport: signer{link: l, session: s, server: server, open: open}},
		DisableStandaloneSSE: true,
		MaxEventSize:         maxMessage,
	}
}

// signer adds the credential to a session's requests, and notes what the answers say of the session.
type signer struct {
	link    *Link
	session *session
	server  *url.URL
	// open ends when the session is hung up.
	open context.Context
}

func (s signer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Host != s.server.Host || r.URL.Scheme != s.server.Scheme {
		return nil, errors.New("it redirects to another host, which is not given the credential")
	}
	ctx, cancel := context.WithCancel(r.Context())
	stop := context.AfterFunc(s.open, cancel)
	context.AfterFunc(ctx, func() { stop() })
	r = r.Clone(ctx)
	if err := s.sign(r); err != nil {
		s.session.refused.Store(errors.Is(err, ErrRefused))
		return nil, err
	}
	resp, err := s.link.dialer.Transport.RoundTrip(r)
	s.session.refused.Store(err == nil && resp.StatusCode == http.StatusUnauthorized)
	if err != nil {
		return nil, err
	}
	forgotten := r.Method == http.MethodPost && resp.StatusCode == http.StatusNotFound
	if unheard, ok := ctx.Value(unheardKey{}).(*atomic.Bool); ok && forgotten {
		unheard.Store(true)
	}
	// The SDK bounds only the events of a stream.
	isStream := strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")
	if resp.StatusCode != http.StatusOK || !isStream {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessage)
	}
	return resp, nil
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
