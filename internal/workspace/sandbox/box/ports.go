package box

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"parley/internal/lib/async"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/inside"
)

// Network is where a box's programs listen. The zero value is the host's network, in which the box has only the
// sockets that its processes hold.
type Network struct {
	// Localhost is an address on the host's network that is the box's alone.
	Localhost netip.Addr
	// PID is a process in a network that is the box's alone, and Dial connects within that network.
	PID  int
	Dial func(context.Context, netip.AddrPort) (net.Conn, error)
}

func (n Network) listeners() ([]listener, error) {
	if n.PID == 0 {
		return readListeners("/proc/self/net")
	}
	return readListeners(fmt.Sprintf("/proc/%d/net", n.PID))
}

func (n Network) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	if n.PID == 0 {
		return new(net.Dialer).DialContext(ctx, "tcp", to.String())
	}
	return n.Dial(ctx, to)
}

// Ports implements sandbox.Box.
func (b *Box) Ports(context.Context) (ports []int, _ error) {
	all, offered, err := b.listeners()
	if err != nil {
		return nil, err
	}
	for _, l := range all {
		if offered(l) {
			ports = append(ports, int(l.at.Port()))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), nil
}

// Dial implements sandbox.Box.
func (b *Box) Dial(ctx context.Context, port int) (net.Conn, error) {
	select {
	case b.dialed <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	release := sync.OnceFunc(func() { <-b.dialed })
	conn, err := b.connect(ctx, port)
	if err != nil {
		release()
		return nil, err
	}
	return countedConn{Conn: conn, release: release}, nil
}

func (b *Box) connect(ctx context.Context, port int) (net.Conn, error) {
	addresses, err := b.addressesOf(port)
	if err != nil {
		return nil, err
	}
	for _, to := range addresses {
		conn, err := b.confined.Network.dial(ctx, to)
		if ctx.Err() != nil && err != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			continue
		}
		if b.stillOffers(to) {
			return conn, nil
		}
		conn.Close()
	}
	return nil, sandbox.ErrNoListener
}

// stillOffers follows a connection on the host's network. Had the program closed its listener just before, one of the
// host's would have answered.
func (b *Box) stillOffers(to netip.AddrPort) bool {
	if b.confined.Network.PID != 0 {
		return true
	}
	addresses, _ := b.addressesOf(int(to.Port())) // a failure gives none
	return slices.Contains(addresses, to)
}

// addressesOf gives the addresses at which only the box's own programs would answer on a port.
func (b *Box) addressesOf(port int) (found []netip.AddrPort, _ error) {
	all, offered, err := b.listeners()
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(l listener) bool { return int(l.at.Port()) != port })
	withheld := func(l listener) bool { return !offered(l) }
	for _, l := range all {
		for _, address := range l.loopbacks() {
			to := netip.AddrPortFrom(address, l.at.Port())
			if offered(l) && !slices.ContainsFunc(answering(all, to), withheld) {
				found = append(found, to)
			}
		}
	}
	return found, nil
}

// listeners gives all that are on the box's network, and says which of them the box offers.
func (b *Box) listeners() (all []listener, offered func(listener) bool, err error) {
	b.mu.Lock()
	stopped := b.stopped
	b.mu.Unlock()
	if stopped {
		return nil, nil, errClosed
	}
	network := b.confined.Network
	all, err = network.listeners()
	if err != nil {
		return nil, nil, err
	}
	var isOwn func(listener) bool
	switch {
	case network.PID != 0:
		isOwn = func(listener) bool { return true }
	case network.Localhost.IsValid():
		isOwn = func(l listener) bool { return l.at.Addr() == network.Localhost }
	default:
		held := socketsOf(b.pids())
		isOwn = func(l listener) bool { return held[l.inode] }
	}
	gateway := b.confined.Listener.Addr().(*net.TCPAddr).AddrPort().Port()
	hidden := socketsOf(b.hidingPIDs())
	offered = func(l listener) bool {
		return isOwn(l) && len(l.loopbacks()) > 0 && l.at.Port() != gateway && !hidden[l.inode]
	}
	return all, offered, nil
}

// hidingPIDs lists the programs that were started with HidePorts, without the commands that those run. A program may be
// several processes, such as a launcher and its child, so it is known by having the server's pipe as its input.
func (b *Box) hidingPIDs() (pids []int) {
	b.mu.Lock()
	programs := slices.Clone(b.processes)
	b.mu.Unlock()
	for _, p := range programs {
		if !p.hidesPorts || async.IsClosed(p.ended) {
			continue
		}
		for _, pid := range inside.Descendants(p.first.PID) {
			input, err := os.Stat(fmt.Sprintf("/proc/%d/fd/0", pid))
			if err == nil && os.SameFile(input, p.input) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// socketsOf gives the inodes of the sockets that some processes hold.
func socketsOf(pids []int) map[uint64]bool {
	inodes := map[uint64]bool{}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // the pattern is sound
		for _, descriptor := range descriptors {
			var file unix.Stat_t
			if unix.Stat(descriptor, &file) == nil && file.Mode&unix.S_IFMT == unix.S_IFSOCK {
				inodes[file.Ino] = true
			}
		}
	}
	return inodes
}

// countedConn gives up its place among the box's connections when it is closed.
type countedConn struct {
	net.Conn
	release func()
}

func (c countedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
