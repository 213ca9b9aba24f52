package supervisor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// network gives a sandbox a localhost of its own: an address in 127.0.0.0/8, on which it reaches only what it has bound.
type network struct {
	address [4]byte
	// The door is asked for at doorPort, and is really at door.
	doorPort, door int

	mu sync.Mutex
	// fresh holds a copy of each socket until it is bound or connected.
	fresh []socket
	// bound has the inode of the socket that was last bound to each port.
	bound map[int]uint64
}

type socket struct {
	fd, family int
	inode      uint64
}

// maxFresh bounds the sockets that are made and then never used.
const maxFresh = 512

func (n *network) open(doorPort int) (*os.File, error) {
	pid := os.Getpid()
	n.address, n.bound = [4]byte{127, byte(64 + pid>>16), byte(pid >> 8), byte(pid)}, map[int]uint64{}
	l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: n.address[:]})
	if err != nil {
		return nil, err
	}
	defer l.Close()
	n.doorPort, n.door = doorPort, l.Addr().(*net.TCPAddr).Port
	return l.File()
}

func inode(path string) uint64 {
	var stat unix.Stat_t
	_ = unix.Stat(path, &stat) // 0 is no socket's
	return stat.Ino
}

func (n *network) socket(c call) error {
	family, kind, protocol := int(int32(c.Args[0])), int(int32(c.Args[1])), int32(c.Args[2])
	if family != unix.AF_INET && family != unix.AF_UNIX {
		return unix.EAFNOSUPPORT
	} else if kind&^(unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK) != unix.SOCK_STREAM || protocol != 0 && protocol != unix.IPPROTO_TCP {
		return unix.EPROTONOSUPPORT
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	n.keep(socket{fd, family, inode(own(fd))})
	// A listen with no bind would otherwise be open to other machines.
	if family == unix.AF_INET {
		if err := unix.BindToDevice(fd, "lo"); err != nil {
			return err
		}
	}
	return c.give(fd, uint64(kind))
}

func (n *network) keep(s socket) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.fresh = append(n.fresh, s); len(n.fresh) > maxFresh {
		unix.Close(n.fresh[0].fd)
		n.fresh = n.fresh[1:]
	}
}

// use acts on the call's socket with what follows the family in its address. A socket stays fresh after a failure.
func (n *network) use(c call, otherwise error, act func(s socket, address []byte) error) error {
	wanted := inode(c.descriptor(int32(c.Args[0])))
	n.mu.Lock()
	i := slices.IndexFunc(n.fresh, func(s socket) bool { return s.inode == wanted })
	if i < 0 {
		n.mu.Unlock()
		return otherwise
	}
	s := n.fresh[i]
	n.fresh = slices.Delete(n.fresh, i, i+1)
	n.mu.Unlock()
	address := make([]byte, unix.SizeofSockaddrUnix)
	copy(address, c.bytes(c.Args[1], min(max(int(int32(c.Args[2])), 1), len(address))))
	err := act(s, address[2:])
	if err == nil || errors.Is(err, unix.EINPROGRESS) || errors.Is(err, errOnward) {
		unix.Close(s.fd)
	} else {
		n.keep(s)
	}
	return err
}

// localPort reads an IPv4 address that must be this machine's loopback, or none.
func localPort(address []byte) (port int, ok bool) {
	host := netip.AddrFrom4([4]byte(address[2:6]))
	return int(binary.BigEndian.Uint16(address)), host.IsLoopback() || host.IsUnspecified()
}

func (n *network) bind(c call) error {
	return n.use(c, errOnward, func(s socket, address []byte) error {
		port, local := localPort(address)
		if s.family == unix.AF_UNIX {
			return errOnward
		} else if !local {
			return unix.EADDRNOTAVAIL
		} else if err := unix.Bind(s.fd, &unix.SockaddrInet4{Addr: n.address, Port: port}); err != nil {
			return err
		}
		got, err := unix.Getsockname(s.fd)
		if err == nil {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.bound[got.(*unix.SockaddrInet4).Port] = s.inode
		}
		return err
	})
}

func (w *Supervisor) connect(c call) error {
	return w.use(c, unix.EISCONN, func(s socket, address []byte) error {
		if s.family == unix.AF_UNIX {
			return w.within(c, unix.AT_FDCWD, unix.ByteSliceToString(address), 0, func(fd int) error { return unix.Connect(s.fd, &unix.SockaddrUnix{Name: own(fd)}) })
		}
		port, local := localPort(address)
		if !local {
			return unix.ENETUNREACH
		} else if port == w.doorPort {
			port = w.door
		} else if !w.listens(port) {
			return unix.ECONNREFUSED
		}
		return unix.Connect(s.fd, &unix.SockaddrInet4{Addr: w.address, Port: port})
	})
}

// listens reports whether the sandbox's own socket has the port. Otherwise a host's server on every address would answer.
func (n *network) listens(port int) bool {
	n.mu.Lock()
	wanted := strconv.FormatUint(n.bound[port], 10)
	n.mu.Unlock()
	table, _ := os.ReadFile("/proc/self/net/tcp")
	for line := range strings.Lines(string(table)) {
		if f := strings.Fields(line); len(f) > 9 && f[3] == "0A" && f[9] == wanted && strings.HasSuffix(f[1], fmt.Sprintf(":%04X", port)) {
			return true
		}
	}
	return false
}
