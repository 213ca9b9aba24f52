package helper

import (
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"parley/internal/workspace/pod/link"
)

// socket is where the first process takes the exec streams.
const socket = link.Memory + "/link"

// connectWithin is how long a Pod waits for a server that may have died.
const connectWithin = 2 * time.Minute

var errNoStream = errors.New("no stream was handed over")

// stream is an exec stream that has been handed over.
type stream struct {
	link.Pipes
	// from leads to the process that exec has started, which ends when this closes.
	from io.Closer
	key  [link.KeySize]byte
}

func (s stream) Close() error {
	defer s.from.Close()
	return s.Pipes.Close()
}

// awaitServer returns a line once a server has connected. No program of the agent's runs before that.
func awaitServer(grace time.Duration) (*link.Line, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return nil, err
	}
	giveUp := time.AfterFunc(connectWithin, func() { listener.Close() })
	defer giveUp.Stop()
	conn, err := listener.AcceptUnix()
	if err != nil {
		return nil, err
	}
	first, err := takeStream(conn)
	if err != nil {
		return nil, err
	}
	line := link.NewLine(grace)
	go line.Carry(first)
	go takeLaterStreams(listener, line, first.key[:])
	return line, nil
}

func takeLaterStreams(listener *net.UnixListener, line *link.Line, key []byte) {
	for {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(tryEvery) // the process may be out of descriptors
			continue
		}
		go func() {
			defer conn.Close()
			later, err := takeStream(conn)
			if err != nil {
				return
			}
			defer later.Close()
			if subtle.ConstantTimeCompare(later.key[:], key) == 1 {
				line.Carry(later)
			}
		}()
	}
}

// takeStream reads one message, which may be the agent's.
func takeStream(conn *net.UnixConn) (stream, error) {
	taken := stream{from: conn}
	rights := make([]byte, unix.CmsgSpace(2*4))
	_, rightsLen, _, _, err := conn.ReadMsgUnix(taken.key[:], rights)
	if err != nil {
		return stream{}, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:rightsLen])
	if err != nil || len(messages) != 1 {
		return stream{}, errNoStream
	}
	pipes, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(pipes) != 2 {
		return stream{}, errNoStream
	}
	// Closing a blocking pipe would not end a read of it.
	for _, pipe := range pipes {
		if err := unix.SetNonblock(pipe, true); err != nil {
			return stream{}, err
		}
	}
	taken.ReadCloser = os.NewFile(uintptr(pipes[0]), "input")
	taken.WriteCloser = os.NewFile(uintptr(pipes[1]), "output")
	return taken, nil
}

// connect hands this process's input and output to the first process. It then only waits until that has done with
// them, since the stream ends with the process that exec has started.
func connect() error {
	if err := hideFromAgent(); err != nil {
		return err
	}
	signal.Ignore()
	key := make([]byte, link.KeySize)
	if _, err := io.ReadFull(os.Stdin, key); err != nil {
		return err
	}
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
	if err := unix.Sendmsg(fd, key, unix.UnixRights(0, 1), nil, 0); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.NewFile(uintptr(fd), socket))
	return err
}
