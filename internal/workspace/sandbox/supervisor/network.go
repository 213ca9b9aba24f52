package supervisor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// network holds the sockets that the supervisor has made for its program.
type network struct {
	mu sync.Mutex
	// fresh holds a copy of each socket until it is bound or connected.
	fresh []socket
}

type socket struct {
	fd, family int
	inode      uint64
}

// maxFresh bounds the sockets that are made and then never used.
const maxFresh = 512

func inode(path string) uint64 {
	var stat unix.Stat_t
	_ = unix.Stat(path, &stat) // 0 is no socket's
	return stat.Ino
}

func (n *network) socket(c call) error {
	family, kind, protocol := int(int32(c.Args[0])), int(int32(c.Args[1])), int32(c.Args[2])
	if family != unix.AF_INET && family != unix.AF_UNIX {
		return unix.EAFNOSUPPORT
	}
	stream := kind&^(unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK) == unix.SOCK_STREAM
	if !stream || (protocol != 0 && protocol != unix.IPPROTO_TCP) {
		return unix.EPROTONOSUPPORT
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	n.keep(socket{fd: fd, family: family, inode: inode(ownDescriptor(fd))})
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
	n.fresh = append(n.fresh, s)
	if len(n.fresh) > maxFresh {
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
	host := [4]byte(address[2:6])
	return int(binary.BigEndian.Uint16(address)), host[0] == 127 || host == [4]byte{}
}

func (s *supervisor) bind(c call) error {
	return s.use(c, errOnward, func(to socket, address []byte) error {
		if to.family == unix.AF_UNIX {
			return errOnward
		}
		port, local := localPort(address)
		if !local {
			return unix.EADDRNOTAVAIL
		}
		return unix.Bind(to.fd, &unix.SockaddrInet4{Addr: s.Localhost, Port: port})
	})
}

func (s *supervisor) connect(c call) error {
	return s.use(c, unix.EISCONN, func(from socket, address []byte) error {
		if from.family == unix.AF_UNIX {
			return s.ifWritable(c, unix.AT_FDCWD, unix.ByteSliceToString(address), 0, func(fd int) error {
				return unix.Connect(from.fd, &unix.SockaddrUnix{Name: ownDescriptor(fd)})
			})
		}
		port, local := localPort(address)
		switch {
		case !local:
			return unix.ENETUNREACH
		case port == s.GatewayPort:
			port = s.RealGatewayPort
		case !s.listens(port):
			return unix.ECONNREFUSED
		}
		return unix.Connect(from.fd, &unix.SockaddrInet4{Addr: s.Localhost, Port: port})
	})
}

// listens reports whether a socket has the port on the box's own address. Otherwise a server of the host's that listens
// on every address would answer.
func (s *supervisor) listens(port int) bool {
	const listening = "0A"
	wanted := fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(s.Localhost[:]), port)
	table, _ := os.ReadFile("/proc/self/net/tcp")
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if len(fields) > 3 && fields[1] == wanted && fields[3] == listening {
			return true
		}
	}
	return false
}
