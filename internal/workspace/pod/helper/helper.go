// Package helper is Parley's side inside a Pod. It is the container's first process, so the agent can neither stop nor
// trace it, and the Pod ends with it. It ends when its link to the server does.
//
// The link is an exec stream, because the node writes all that an attached process prints to its logs. The process that
// exec starts only hands its stream over.
//
// Like package inside, this package does its work in init, so that any binary that links it can be a Pod's.
package helper

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox/inside"
	"parley/internal/workspace/sandbox/wire"
)

func init() {
	if len(os.Args) < 2 {
		return
	}
	part := map[string]func() error{link.MainVerb: serve, link.ConnectVerb: connect, link.InstallVerb: install}[os.Args[1]]
	if part == nil {
		return
	}
	if err := part(); err != nil {
		inside.Fail(err)
	}
	os.Exit(0)
}

// socket is where the first process takes the stream, once.
const socket = link.Memory + "/link"

// connectWithin is how long a Pod waits for a server that may have died.
const connectWithin = 2 * time.Minute

func hideFromAgent() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

func serve() error {
	if os.Getpid() != 1 {
		return errors.New("this command is for the first process of a Pod that shares its processes with nothing")
	}
	if err := hideFromAgent(); err != nil {
		return err
	}
	// The kernel lets through any signal that has a handler, as all have in Go. Only the kubelet's SIGTERM is to count.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT)
	stream, err := takeStream()
	if err != nil {
		return fmt.Errorf("no server has connected: %w", err)
	}
	session, err := link.AtPod(stream)
	if err != nil {
		return err
	}
	s := &server{session: session}
	for {
		channel, err := session.Accept()
		if err != nil {
			return nil // the server has let go, or has died
		}
		go s.answer(channel)
	}
}

func takeStream() (io.ReadWriteCloser, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	if err := listener.SetDeadline(time.Now().Add(connectWithin)); err != nil {
		return nil, err
	}
	conn, err := listener.AcceptUnix()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	read := wire.Reader(func(data, rights []byte) (int, int, error) {
		n, rightsLen, _, _, err := conn.ReadMsgUnix(data, rights)
		return n, rightsLen, err
	})
	_, pipes, err := read.Receive()
	if err != nil {
		return nil, err
	}
	if len(pipes) != 2 {
		return nil, inside.ErrArguments
	}
	// Closing a blocking pipe would not end a read of it.
	for _, pipe := range pipes {
		if err := unix.SetNonblock(pipe, true); err != nil {
			return nil, err
		}
	}
	return link.Pipes{
		ReadCloser: os.NewFile(uintptr(pipes[0]), "input"), WriteCloser: os.NewFile(uintptr(pipes[1]), "output"),
	}, nil
}

// connect hands this process's input and output to the first process. It then only waits for the Pod's end, since the
// stream ends with the process that exec has started.
func connect() error {
	if err := hideFromAgent(); err != nil {
		return err
	}
	signal.Ignore()
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	// The first process may not be listening yet.
	began := time.Now()
	for {
		err := unix.Connect(fd, &unix.SockaddrUnix{Name: socket})
		if err == nil {
			break
		}
		if time.Since(began) > connectWithin {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
	if err := wire.Send(fd, []string{"stream"}, 0, 1); err != nil {
		return err
	}
	for {
		time.Sleep(time.Hour)
	}
}
