package holder

import (
	"os"
	"strconv"
	"syscall"
	"unsafe"

	"parley/internal/workspace/sandbox/wire"
)

// Socket FAMILY asks for a TCP socket in the holder's network. It comes on the request's report socket, in a message
// with no words. Any other message is an error's text.
const Socket = "socket"

// backlog is the kernel's usual maximum.
const backlog = 4096

// listen makes a TCP listener in this network namespace. The server accepts on it from its own.
// A failure ends the process, which closes the socket.
func listen(port int) (fd int, err error) {
	fd, err = syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err := raiseLoopback(fd); err != nil {
		return 0, err
	}
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}); err != nil {
		return 0, err
	}
	return fd, syscall.Listen(fd, backlog)
}

func raiseLoopback(socket int) error {
	// The request is the kernel's ifreq.
	request := struct {
		name  [syscall.IFNAMSIZ]byte
		flags uint16
		_     [22]byte
	}{name: [syscall.IFNAMSIZ]byte{'l', 'o'}, flags: syscall.IFF_UP}
	_, _, errno := syscall.Syscall(
		syscall.SYS_IOCTL, uintptr(socket), syscall.SIOCSIFFLAGS, uintptr(unsafe.Pointer(&request)))
	if errno != 0 {
		return os.NewSyscallError("bring loopback up", errno)
	}
	return nil
}

// giveSocket answers a request for a Socket. A report that cannot be sent is one that the server no longer wants.
func giveSocket(family string, report int) {
	defer syscall.Close(report)
	number, _ := strconv.Atoi(family) // the kernel refuses 0
	fd, err := syscall.Socket(number, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		_ = wire.Send(report, []string{"make a socket: " + err.Error()})
		return
	}
	defer syscall.Close(fd)
	_ = wire.Send(report, nil, fd)
}
