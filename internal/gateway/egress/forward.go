package egress

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"time"

	"parley/internal/lib/async"
)

var discardLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)

// forward checks a request whose URL is absolute, and passes it on. It follows no redirect but that of
// Go's proxy.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	t, err := parseTarget(r.URL.Host, usualPorts[r.URL.Scheme])
	if err != nil {
		fail(w, r, err)
		return
	}
	granted, allowed, stop, err := p.admit(r.Context(), t)
	if err != nil {
		fail(w, r, err)
		return
	}
	defer stop()
	credential, err := granted.decide(r, t)
	if err != nil {
		fail(w, r, err)
		return
	}
	ctx, cancel := async.Within(r.Context(), allowed)
	defer cancel()
	relay := httputil.ReverseProxy{
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL.Host = t.address()
			pr.Out.URL.RawQuery = pr.In.URL.RawQuery
		},
		Transport:     p.transport,
		ErrorHandler:  fail,
		ErrorLog:      discardLog,
		FlushInterval: -1,
	}
	if t.host == goProxy {
		relay.Transport = throughBucket{proxy: p.transport, bucket: p.toGoBucket()}
	}
	if credential != nil {
		relay.Transport = signedIn{credential: *credential, next: p.transport}
		w = finalOnly{w}
	}
	relay.ServeHTTP(w, r.WithContext(ctx))
}

// decide refuses a request, or returns the credential that it is to carry, which may be nil.
func (a access) decide(r *http.Request, t target) (*Credential, error) {
	if r.Method == http.MethodTrace || r.Method == "TRACK" || r.Method == http.MethodConnect {
		return nil, refusal(r.Method + " is not passed on")
	}
	c, covered := a.credentialFor(r.URL)
	// A raw stream cannot be searched for the credential, and an override could lead outside its path.
	canCarry := !isUpgrade(r) && !hasOverride(r)
	switch {
	case covered && canCarry && (c.Write || onlyReads(r, c.Path)):
		return &c, nil
	case a.listed:
		return nil, nil
	case covered && !canCarry:
		return nil, refusal(fmt.Sprintf("the credential for %s is for ordinary requests, with no upgrade or override",
			t.entry()))
	case covered:
		return nil, refusal(fmt.Sprintf("%s is read-only here. To allow more than downloads, the agent's owner can give "+
			"its credential `write: true`", t.entry()))
	case a.writable || onlyReads(r, ""):
		return nil, nil
	}
	return nil, refusal(fmt.Sprintf("%s is read-only here. To allow more than downloads, the agent's owner can list it "+
		"by name in `network`", t.entry()))
}

// guarded is a transport that dials under the proxy's guard, and keeps its connections for later requests.
type guarded struct {
	proxy *Proxy
	// secure and plain carry https and http. relayed hands plain requests to the server's own proxy.
	secure, plain, relayed *http.Transport
}

func (p *Proxy) newTransport() *guarded {
	g := &guarded{proxy: p, secure: p.transportFor("https"), plain: p.transportFor("http")}
	g.relayed = &http.Transport{
		Proxy:              p.upstreamFor,
		DialContext:        p.Dial,
		TLSClientConfig:    p.verifying(),
		DisableCompression: true,
		IdleConnTimeout:    idleFor,
	}
	return g
}

// idleFor is how long a connection to a host is kept for the next request.
const idleFor = 90 * time.Second

func (p *Proxy) transportFor(scheme string) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			t, err := parseTarget(address, 0)
			if err != nil {
				return nil, err
			}
			return p.dial(ctx, scheme, t)
		},
		TLSClientConfig:     p.verifying(),
		TLSHandshakeTimeout: dialFor,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		DisableCompression:  true,
		MaxIdleConns:        256,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     idleFor,
	}
}

// verifying returns a new configuration for a client that trusts what the server does.
func (p *Proxy) verifying() *tls.Config {
	if p.Trust == nil {
		return &tls.Config{}
	}
	return &tls.Config{RootCAs: p.Trust.Roots}
}

func (g *guarded) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != "http" {
		return g.secure.RoundTrip(r)
	}
	relays, err := g.proxy.relaysPlain(r)
	if err != nil {
		return nil, err
	}
	if !relays {
		return g.plain.RoundTrip(r)
	}
	response, err := g.relayed.RoundTrip(r)
	if err == nil && response.StatusCode == http.StatusProxyAuthRequired {
		response.Body.Close()
		return nil, upstreamRefusal(response.StatusCode)
	}
	return response, err
}

// CloseIdleConnections is what http.Client looks for.
func (g *guarded) CloseIdleConnections() {
	g.secure.CloseIdleConnections()
	g.plain.CloseIdleConnections()
	g.relayed.CloseIdleConnections()
}

// Transport carries the server's own requests to the hosts that these entries of `network` allow, under the same guard
// and through the same proxy as a sandbox's. It adds no credential, and no host is read-only.
func (o Options) Transport(network ...string) http.RoundTripper {
	o.Network = network
	o.Credentials = nil
	o.Current = nil
	o.Opened = nil
	return New(o).transport
}
