// Package egress is the proxy through which a sandbox reaches the hosts that its agent's `network` allows.
// It adds no credentials.
package egress

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"sync"
	"time"
)

// Options configure a proxy.
type Options struct {
	// Network holds the allowed entries.
	Network []string
	// Current gives the entries as they are configured now, which a host must be in too, and says when they change.
	// It may be nil.
	Current func() (entries []string, changed <-chan struct{})
	// Refused is told the entry that a refused request would need.
	Refused func(entry string)
	// Permit has the last word on a host that is allowed, and may wait for a person. It may be nil.
	Permit func(ctx context.Context, entry string) error
	// Own reports whether an address is one of Parley's, which no entry allows. It may be nil.
	Own func(netip.AddrPort) bool

	// Resolve and Dial default to the system's.
	Resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

// Proxy serves CONNECT, and plain HTTP with an absolute URL.
type Proxy struct {
	Options
	plain http.Handler

	mu sync.Mutex
	// untilCut ends at the next Cut, and with it the connections that were opened before.
	untilCut context.Context
	cut      context.CancelFunc
}

// Cut ends the open connections.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
	p.untilCut, p.cut = context.WithCancel(context.Background())
}

// New returns a proxy for one sandbox.
func New(o Options) *Proxy {
	if o.Resolve == nil {
		o.Resolve = net.DefaultResolver.LookupNetIP
	}
	if o.Dial == nil {
		o.Dial = new(net.Dialer).DialContext
	}
	p := &Proxy{Options: o}
	p.untilCut, p.cut = context.WithCancel(context.Background())
	p.plain = &httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {},
		// Each request is checked, so no connection is kept for the next.
		Transport:     &http.Transport{DialContext: p.dial, DisableKeepAlives: true, DisableCompression: true},
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, err) },
		ErrorLog:      slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		FlushInterval: -1,
	}
	return p
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		p.plain.ServeHTTP(w, r)
		return
	}
	far, err := p.dial(r.Context(), "tcp", r.Host)
	if err != nil {
		fail(w, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		fail(w, err)
		return
	}
	defer near.Close()
	if _, err := io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	tunnel(near, buffered, far)
}

// lingerFor is how long a host may go on answering a sandbox that has finished sending, or has ended.
const lingerFor = time.Minute

// tunnel copies in both directions between the sandbox (near) and the host (far).
func tunnel(near net.Conn, fromNear io.Reader, far net.Conn) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.Copy(far, fromNear)
		if half, ok := far.(halfCloser); ok {
			_ = half.CloseWrite()
		}
		_ = far.SetReadDeadline(time.Now().Add(lingerFor))
	}()
	_, _ = io.Copy(near, far)
	near.Close()
	far.Close()
	<-sent
}

// fail keeps the cause of a failure to itself, since that may name the host's resolver or network.
func fail(w http.ResponseWriter, err error) {
	if r, ok := errors.AsType[refusal](err); ok {
		http.Error(w, "Parley refused the request: "+r.Error(), http.StatusForbidden)
		return
	}
	http.Error(w, "The host could not be reached.", http.StatusBadGateway)
}
