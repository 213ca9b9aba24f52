package bwrap

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"strconv"
	"syscall"
	"time"

	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/holder"
)

// dial connects within the holder's network. A socket stays in the network in which it was made, whoever uses it.
func (h *holderProcess) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	family := syscall.AF_INET6
	var address syscall.Sockaddr = &syscall.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())}
	if to.Addr().Is4() {
		family = syscall.AF_INET
		address = &syscall.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	socket, err := h.socket(family)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	if err := connect(ctx, socket, address); err != nil {
		return nil, err
	}
	return net.FileConn(socket)
}

// socket has the holder make one, which does not block.
func (h *holderProcess) socket(family int) (*os.File, error) {
	report, theirs, err := box.SocketPair()
	if err != nil {
		return nil, err
	}
	defer report.Close()
	err = send(h.conn, []string{holder.Socket, strconv.Itoa(family)}, []*os.File{theirs})
	theirs.Close()
	if err != nil {
		return nil, errHolderEnded
	}
	words, descriptors, err := receive(report)
	switch {
	case err != nil:
		return nil, errHolderEnded
	case len(words) > 0:
		return nil, errors.New(words[0])
	case len(descriptors) == 0:
		return nil, syscall.EMFILE
	}
	return os.NewFile(uintptr(descriptors[0]), "socket"), nil
}

// connect waits for as long as the listener's backlog is full, or until ctx ends.
func connect(ctx context.Context, socket *os.File, address syscall.Sockaddr) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = socket.SetWriteDeadline(time.Now()) }) // it may be closed by then
	defer stop()
	var outcome error
	err = raw.Write(func(fd uintptr) (done bool) {
		// A repeated call says how the first one has gone.
		outcome = syscall.Connect(int(fd), address)
		return !errors.Is(outcome, syscall.EINPROGRESS) && !errors.Is(outcome, syscall.EALREADY)
	})
	if err != nil {
		return err
	}
	return outcome
}
