package holder

import (
	"os"
	"syscall"
	"unsafe"
)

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
