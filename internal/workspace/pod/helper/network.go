package helper

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sys/unix"

	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox/box"
)

const (
	// An attempt that has no answer after answerWithin counts as dropped.
	answerWithin = 150 * time.Millisecond
	// shutAfter attempts in a row must fail, so that a lost packet does not pass for a policy.
	shutAfter    = 3
	tryEvery     = 20 * time.Millisecond
	recheckEvery = 3 * time.Second
)

// reach waits until an address takes a connection, and returns the address.
func reach(address string, within time.Duration) (string, error) {
	if address == "" {
		address = net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	}
	for began := time.Now(); time.Since(began) < within; {
		connected, err := connects(address)
		if connected || err != nil {
			return address, err
		}
		time.Sleep(tryEvery)
	}
	return "", fmt.Errorf("%s took no connection within %s", address, within)
}

// awaitShut waits until an address takes no connection. An enforcer learns of a new Pod only after it has started.
func awaitShut(address string, within time.Duration) error {
	began := time.Now()
	for failed := 0; failed < shutAfter; {
		connected, err := connects(address)
		switch {
		case err != nil:
			return err
		case !connected:
			failed++
		case time.Since(began) > within:
			return link.ErrOpen
		default:
			failed = 0
		}
		time.Sleep(tryEvery)
	}
	return nil
}

// exitIfOpened ends the Pod if its policy is ever taken away.
func exitIfOpened(address string) {
	for range time.Tick(recheckEvery) {
		if connected, _ := connects(address); connected { // what could not be tried is tried again
			os.Exit(link.ExitOpened)
		}
	}
}

// connects has the kernel keep the time, so that a process which is short of CPU does not take an answer for silence.
// It fails if it could not try.
func connects(address string) (bool, error) {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return false, err
	}
	family, target := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())})
	if to.Addr().Is4() {
		family, target = unix.AF_INET, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false, err
	}
	defer unix.Close(fd)
	if err := unix.Connect(fd, target); !errors.Is(err, unix.EINPROGRESS) {
		return err == nil, nil
	}
	for {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, int(answerWithin.Milliseconds()))
		if err == nil {
			break
		}
		if !errors.Is(err, unix.EINTR) {
			return false, err
		}
	}
	_, err = unix.Getpeername(fd)
	return err == nil, nil
}

// forwardGateway takes each connection to the server, until the listener is closed.
func (s *server) forwardGateway(listener net.Listener) {
	listener = netutil.LimitListener(listener, box.MaxConnections)
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(tryEvery) // the process may be out of descriptors
			continue
		}
		channel, err := s.session.Open()
		if err != nil {
			conn.Close()
			return
		}
		go join(channel, conn)
	}
}

// join copies both ways until the server closes the channel.
func join(channel, conn net.Conn) {
	go func() {
		defer channel.Close()
		_, _ = io.Copy(channel, conn) // either end may go at any time
	}()
	if _, err := io.Copy(conn, channel); err != nil {
		conn.Close()
		_, _ = io.Copy(io.Discard, channel) // the server's writes must not wait for ever
	}
	conn.Close()
	hangUp(channel)
}

// hangUp ends the writes that wait for a server which has closed the channel.
func hangUp(channel net.Conn) {
	_ = channel.SetWriteDeadline(time.Now()) // a channel takes any deadline
}
