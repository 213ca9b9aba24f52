package inside

import "syscall"

const (
	noListener = -1
	// backlog is the kernel's usual maximum.
	backlog = 4096
)

// Listen makes a TCP listener in this network namespace. The server accepts on it from its own.
func Listen(address [4]byte, port int) (fd int, err error) {
	fd, err = syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return noListener, err
	}
	// A failure ends the process, which closes the socket.
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: address, Port: port}); err != nil {
		return noListener, err
	}
	return fd, syscall.Listen(fd, backlog)
}

// announce tells the server that the program has started, and hands it the listener.
func announce(listener int) error {
	var rights []byte
	if listener != noListener {
		defer syscall.Close(listener)
		rights = syscall.UnixRights(listener)
	}
	return syscall.Sendmsg(controlFD, []byte{1}, rights, nil, syscall.MSG_NOSIGNAL)
}
