package kubetest

import (
	"context"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
)

// Route is one client's way to the API server, which a test can break with no harm to the other tests.
type Route struct {
	mu      sync.Mutex
	down    bool
	open    []net.Conn
	refused int
}

// Reroute changes a file from KubeconfigOf, so that its client takes a route of its own.
func (c *Cluster) Reroute(t testing.TB, kubeconfig string) *Route {
	t.Helper()
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	content, err := os.ReadFile(kubeconfig)
	must(t, err)
	must(t, os.WriteFile(kubeconfig, []byte(strings.Replace(string(content), c.server, l.Addr().String(), 1)), 0o600))
	r := &Route{}
	go forward(l, r.dial, "tcp", c.server)
	return r
}

func (r *Route) dial(ctx context.Context, network, address string) (net.Conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down {
		r.refused++
		return nil, net.ErrClosed
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		r.open = append(r.open, conn)
	}
	return conn, err
}

// Break ends the route's connections and refuses new ones, as an API server does that restarts. It returns once the
// client has tried again, and the route stays down until mend is called.
func (r *Route) Break(t testing.TB) (mend func()) {
	t.Helper()
	r.with(func() {
		r.down = true
		r.refused = 0
		for _, conn := range r.open {
			conn.Close()
		}
	})
	Eventually(t, "the client tries again", func() (tried bool) {
		r.with(func() { tried = r.refused > 0 })
		return tried
	})
	return func() { r.with(func() { r.down = false }) }
}

func (r *Route) with(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}
