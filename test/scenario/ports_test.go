package scenario

import (
	"context"
	"maps"
	"net"
	"slices"
	"sync"

	"parley/internal/workspace/sandbox"
	"parley/test/webtest"
)

// fakePorts are the servers in every fakeBox.
type fakePorts struct {
	mu      sync.Mutex
	servers map[int]*webtest.Server
}

func (p *fakePorts) Ports(context.Context) ([]int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.servers)), nil
}

func (p *fakePorts) Dial(ctx context.Context, port int) (net.Conn, error) {
	p.mu.Lock()
	server := p.servers[port]
	p.mu.Unlock()
	if server == nil {
		return nil, sandbox.ErrNoListener
	}
	return server.Transport.DialContext(ctx, "", "")
}
