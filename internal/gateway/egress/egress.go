// Package egress is the proxy through which a sandbox reaches the hosts that its agent's `network` and `credentials`
// allow. Most connections are tunnels, of which it reads only the TLS greeting. For a host that is read-only or has a
// credential, it ends TLS itself and checks each request.
package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"parley/internal/gateway/egress/trust"
	"parley/internal/lib/live"
	"parley/internal/workspace/sandbox"
)

// Options configure a proxy.
type Options struct {
	// Network holds the allowed entries.
	Network []string
	// Credentials allow their hosts too.
	Credentials []Credential
	// Current gives the rules as they are configured now, which must allow a request too, and says when they change.
	// A credential has the value that it has there. Current may be nil.
	Current func() (now Rules, changed <-chan struct{})
	// Opened has the entries that people have allowed for this sandbox alone. Each is one host, at public addresses.
	// It may be nil. Otherwise UseOpened has the last word on each connection that only such an entry allows.
	Opened    *live.Value[[]string]
	UseOpened func(ctx context.Context, entry string) error
	// Refused is told the entry that a refused request would need. It may be nil.
	Refused func(entry string)
	// Permit has the last word on a host that is allowed, and may wait for a person. It may be nil.
	Permit func(ctx context.Context, entry string) error
	// Own reports whether an address is one of Parley's, which no entry allows. It may be nil.
	Own func(netip.AddrPort) bool
	// Upstream gives the server's own proxy for a URL, or nil for none. It may be nil.
	Upstream func(*url.URL) (*url.URL, error)

	// Trust, Resolve and Dial default to the system's.
	Trust   *trust.Store
	Resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

// Equip makes the tools of a box that runs nothing yet work with a proxy that has these options.
func (o Options) Equip(ctx context.Context, box sandbox.Box) error {
	if len(o.Network) == 0 && len(o.Credentials) == 0 {
		return nil
	}
	store, err := o.store()
	if err != nil {
		return err
	}
	return store.Install(ctx, box)
}

func (o Options) store() (*trust.Store, error) {
	if o.Trust != nil {
		return o.Trust, nil
	}
	return trust.System()
}

// Proxy serves CONNECT, and plain HTTP with an absolute URL.
type Proxy struct {
	Options
	transport *guarded
	// toGoBucket gives the transport for the redirects of Go's proxy.
	toGoBucket func() http.RoundTripper

	mu sync.Mutex
	// untilCut ends at the next Cut, and with it the connections that were opened before.
	untilCut context.Context
	cut      context.CancelFunc
}

// New returns a proxy for one sandbox.
func New(o Options) *Proxy {
	if o.Refused == nil {
		o.Refused = func(string) {}
	}
	if o.Own == nil {
		o.Own = func(netip.AddrPort) bool { return false }
	}
	if o.Upstream == nil {
		o.Upstream = func(*url.URL) (*url.URL, error) { return nil, nil }
	}
	if o.Resolve == nil {
		o.Resolve = net.DefaultResolver.LookupNetIP
	}
	if o.Dial == nil {
		o.Dial = new(net.Dialer).DialContext
	}
	p := &Proxy{Options: o}
	p.untilCut, p.cut = context.WithCancel(context.Background())
	p.transport = p.newTransport()
	p.toGoBucket = sync.OnceValue(func() http.RoundTripper { return o.Transport(goBucketHost) })
	return p
}

// Cut ends the open connections.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
	p.untilCut, p.cut = context.WithCancel(context.Background())
	p.transport.CloseIdleConnections()
}

func (p *Proxy) untilNextCut() context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.untilCut
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		p.forward(w, r)
	} else if err := p.serveConnect(w, r); err != nil {
		fail(w, r, err)
	}
}

// serveConnect returns an error only while that can still be answered.
func (p *Proxy) serveConnect(w http.ResponseWriter, r *http.Request) error {
	t, err := parseTarget(r.Host, 0)
	if err != nil {
		return err
	}
	granted, allowed, stop, err := p.admit(r.Context(), t)
	if err != nil {
		return err
	}
	defer stop()
	var far net.Conn
	if granted.opaque() {
		if far, err = p.dial(r.Context(), "https", t); err != nil {
			return err
		}
		defer far.Close()
	}
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n") // a failure shows in the first read
	if far == nil {
		p.intercept(near, buffered.Reader, t)
		return nil
	}
	context.AfterFunc(allowed, func() { far.Close() })
	p.tunnel(near, buffered.Reader, far, t)
	return nil
}

// lingerFor is how long a host may go on answering a sandbox that has finished sending, or has ended.
const lingerFor = time.Minute

// tunnel copies in both directions between the sandbox (near) and the host (far).
func (p *Proxy) tunnel(near net.Conn, fromNear *bufio.Reader, far net.Conn, t target) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		checked, err := p.checkGreeting(fromNear, t)
		if err != nil {
			far.Close()
			return
		}
		_, _ = io.Copy(far, checked)
		_ = closeWrite(far)
		_ = far.SetReadDeadline(time.Now().Add(lingerFor))
	}()
	_, _ = io.Copy(near, far)
	near.Close()
	far.Close()
	<-sent
}

// fail answers in JSON if the request speaks that, since npm shows no other message.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	status, message := explain(err)
	if !strings.Contains(r.Header.Get("Content-Type")+r.Header.Get("Accept"), "json") {
		http.Error(w, message, status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": message}) // the client may be gone
}

// explain keeps most causes to itself, since they may name the server's resolver or network.
func explain(err error) (status int, message string) {
	if r, ok := errors.AsType[refusal](err); ok {
		return http.StatusForbidden, "Parley refused the request: " + r.Error()
	}
	if r, ok := errors.AsType[upstreamRefusal](err); ok {
		return http.StatusBadGateway, "The host could not be reached: " + r.Error()
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return http.StatusBadGateway, "Parley's server does not trust the host's certificate. " +
			"Its owner can name a private authority in SSL_CERT_FILE."
	}
	return http.StatusBadGateway, "The host could not be reached."
}
