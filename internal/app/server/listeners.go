package server

import (
	"fmt"
	"net"
	"net/netip"
	"slices"

	"parley/internal/app/config"
)

// listeners are the server's ports. wake is nil without a token.
type listeners struct{ public, wake net.Listener }

func listen(cfg *config.Config) (l listeners, err error) {
	if l.public, err = net.Listen("tcp", cfg.Listen); err != nil {
		return l, fmt.Errorf("%w; set another address with `listen` in the configuration", err)
	}
	if cfg.Wake.Token == "" {
		return l, nil
	}
	if l.wake, err = net.Listen("tcp", cfg.Wake.Listen); err != nil {
		l.close()
		return l, fmt.Errorf("%w; set another address with `wake.listen` in the configuration", err)
	}
	return l, nil
}

func (l listeners) open() []net.Listener {
	return slices.DeleteFunc([]net.Listener{l.public, l.wake}, func(l net.Listener) bool { return l == nil })
}

func (l listeners) close() {
	for _, l := range l.open() {
		l.Close()
	}
}

// own reports whether an address is one of the server's ports, at any address that this machine has.
func (l listeners) own(a netip.AddrPort) bool {
	samePort := func(l net.Listener) bool { return l.Addr().(*net.TCPAddr).Port == int(a.Port()) }
	return slices.ContainsFunc(l.open(), samePort) && isLocal(a.Addr())
}

// isLocal reports whether an address is this machine's. In doubt it is, so that the gateway refuses it.
func isLocal(address netip.Addr) bool {
	if address.IsLoopback() || address.IsUnspecified() {
		return true
	}
	local, err := net.InterfaceAddrs()
	if err != nil {
		return true
	}
	return slices.ContainsFunc(local, func(own net.Addr) bool {
		prefix, _ := netip.ParsePrefix(own.String())
		return prefix.Addr() == address.WithZone("")
	})
}
