package server

import (
	"net/netip"

	"golang.org/x/net/http/httpproxy"

	"parley/internal/gateway/egress"
)

// egressOptions sends the sandboxes' traffic through the server's own proxy, if its variables name one.
func egressOptions(own func(netip.AddrPort) bool) egress.Options {
	return egress.Options{Own: own, Upstream: httpproxy.FromEnvironment().ProxyFunc()}
}
