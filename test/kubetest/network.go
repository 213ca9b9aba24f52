package kubetest

import (
	"context"
	"io"
	"net"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// Dial connects from the node to an IP address, such as a Pod's or a service's.
func (c *Cluster) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return onNode(c, func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, network, address) })
}

// Listen listens at NodeIP until the test ends. Pods reach it unless a policy stops them.
func (c *Cluster) Listen(t testing.TB) net.Listener {
	t.Helper()
	l, err := c.listenOnNode(NodeIP + ":0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

// Expose returns an address at NodeIP that leads to one of the test's own servers.
func (c *Cluster) Expose(t testing.TB, network, address string) string {
	t.Helper()
	l := c.Listen(t)
	go forward(l, new(net.Dialer).DialContext, network, address)
	return l.Addr().String()
}

func (c *Cluster) listenOnNode(address string) (net.Listener, error) {
	return onNode(c, func() (net.Listener, error) { return net.Listen("tcp4", address) })
}

// listenOnLoopback listens on this machine until the cluster stops.
func (c *Cluster) listenOnLoopback() (net.Listener, error) {
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	if err == nil {
		c.closers = append(c.closers, l)
	}
	return l, err
}

// onNode opens a socket in the node's network, where the socket stays.
func onNode[Socket any](c *Cluster, open func() (Socket, error)) (none Socket, _ error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return none, err
	}
	defer own.Close()
	if err := unix.Setns(int(c.network.Fd()), unix.CLONE_NEWNET); err != nil {
		return none, err
	}
	socket, err := open()
	if err := unix.Setns(int(own.Fd()), unix.CLONE_NEWNET); err != nil {
		panic("a thread is left in the node's network: " + err.Error())
	}
	return socket, err
}

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

// forward passes each connection on to an address, until the listener is closed.
func forward(l net.Listener, dial dialer, network, address string) {
	for {
		near, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer near.Close()
			far, err := dial(context.Background(), network, address)
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(far, near) // either end may hang up
				far.Close()
			}()
			_, _ = io.Copy(near, far)
		}()
	}
}
