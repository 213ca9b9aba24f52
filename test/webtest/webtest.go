// Package webtest serves the fakes of remote services: on loopback, or in memory, which works under synctest.
package webtest

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
)

// Server is a fake's address, with the way to it.
type Server struct {
	URL       string
	Transport *http.Transport
	server    *httptest.Server
}

// Serve listens on loopback.
func Serve(h http.Handler) *Server {
	s := httptest.NewServer(h)
	return &Server{URL: s.URL, Transport: &http.Transport{MaxIdleConnsPerHost: 16}, server: s}
}

// InMemory returns a server that only its Transport reaches, whatever the host.
func InMemory(h http.Handler) *Server {
	pipes := &pipes{conns: make(chan net.Conn), closed: make(chan struct{})}
	s := &httptest.Server{Listener: pipes, Config: &http.Server{Handler: h}}
	s.Start()
	return &Server{URL: s.URL, Transport: &http.Transport{DialContext: pipes.dial}, server: s}
}

// Close also ends the requests under way.
func (s *Server) Close() {
	s.server.CloseClientConnections()
	s.server.Close()
	s.Transport.CloseIdleConnections()
}

// Hosts sends each request to the transport for its host. No other host can be reached.
type Hosts map[string]http.RoundTripper

// RoundTrip implements http.RoundTripper.
func (h Hosts) RoundTrip(r *http.Request) (*http.Response, error) {
	if h[r.URL.Host] == nil {
		return nil, fmt.Errorf("the test has no %s", r.URL.Host)
	}
	return h[r.URL.Host].RoundTrip(r)
}
