package box

import (
	"net"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"parley/internal/workspace/sandbox"
)

// Descriptors are what a first process starts with: its input, its output, its errors and its control socket.
type Descriptors [4]*os.File

// First is a first process that has been launched, and waits for its options.
type First struct {
	// Program is the path at which the first process finds the command's program.
	Program string
	// PID is on the host, and has every other process of the command below it.
	PID int
	// Kill sends that process SIGKILL, unless it has ended.
	Kill func() error
	// Wait blocks until that process has ended. It is called once.
	Wait func() error
}

// LaunchSelf runs the server's own binary as a first process, among the host's paths and with no variables.
func LaunchSelf(c sandbox.Command, files Descriptors, args ...string) (First, error) {
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Dir = "/"
	cmd.Env = []string{}
	cmd.Stdin = files[0]
	cmd.Stdout = files[1]
	cmd.Stderr = files[2]
	cmd.ExtraFiles = files[3:]
	// In its own session, the sandbox does not get a Ctrl-C that is meant for the server.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return First{}, err
	}
	return First{Program: c.Program, PID: cmd.Process.Pid, Kill: cmd.Process.Kill, Wait: cmd.Wait}, nil
}

// SocketPair returns the server's end of a new socket, and the end for another process.
func SocketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file := os.NewFile(uintptr(pair[0]), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		unix.Close(pair[1])
		return nil, nil, err
	}
	return conn.(*net.UnixConn), os.NewFile(uintptr(pair[1]), "socket"), nil
}
