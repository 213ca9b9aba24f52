package bwrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/holder"
	"parley/internal/workspace/sandbox/wire"
)

// holderTimeout is how long a holder gets to end its processes and unmount its overlays before it is killed.
const holderTimeout = 30 * time.Second

var errHolderEnded = errors.New("the process that holds the sandbox has ended")

// holderProcess is the server's side of package holder.
type holderProcess struct {
	process *os.Process
	stderr  box.Tail
	reading sync.WaitGroup
	// When conn closes, even by the server's death, the holder ends all that it has started.
	conn    *net.UnixConn
	gateway net.Listener
	// folders has one descriptor for each of keptPlaces.
	folders []*os.File
}

// startHolder returns once the holder has followed the plan.
func startHolder(ctx context.Context, steps plan, overlaid *layers, root bool) (*holderProcess, error) {
	conn, theirs, err := box.SocketPair()
	if err != nil {
		return nil, err
	}
	files := []*os.File{theirs}
	if overlaid != nil {
		files = append(files, overlaid.lock)
	}
	h := &holderProcess{conn: conn}
	err = h.run(files, root)
	theirs.Close()
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the sandbox's namespaces cannot be made: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	err = h.build(steps)
	if !stop() {
		_ = h.close() // it was cut off
		return nil, context.Cause(ctx)
	}
	if err != nil {
		_ = h.close() // it has mounted nothing that is in use
		if said := h.stderr.String(); said != "" {
			err = errors.New(said)
		}
		return nil, fmt.Errorf("the sandbox did not start: %w", err)
	}
	return h, nil
}

// run starts the process, and keeps the end of its standard error.
func (h *holderProcess) run(files []*os.File, root bool) error {
	stderr, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	h.process, err = newHolder(append([]*os.File{theirs}, files...), root)
	if err != nil {
		stderr.Close()
		return err
	}
	h.reading.Go(func() {
		defer stderr.Close()
		_, _ = io.Copy(&h.stderr, stderr) // it ends with the holder
	})
	return nil
}

// build sends the plan, and takes the descriptors that it kept: the gateway's listener, and then the folders.
func (h *holderProcess) build(steps plan) error {
	var joined []string
	for _, step := range steps {
		joined = append(joined, wire.Join(step))
	}
	if _, err := h.conn.Write(wire.Encode(joined...)); err != nil {
		return err
	}
	_, descriptors, err := receive(h.conn)
	if err != nil {
		return err
	}
	for _, fd := range descriptors {
		h.folders = append(h.folders, os.NewFile(uintptr(fd), "sandbox"))
	}
	if len(descriptors) != 1+len(keptPlaces) {
		return syscall.EMFILE
	}
	listener := h.folders[0]
	defer listener.Close()
	h.folders = h.folders[1:]
	h.gateway, err = net.FileListener(listener)
	return err
}

func receive(conn *net.UnixConn) (words []string, descriptors []int, err error) {
	read := wire.Reader(func(data, rights []byte) (n, rightsLen int, err error) {
		n, rightsLen, _, _, err = conn.ReadMsgUnix(data, rights)
		return n, rightsLen, err
	})
	return read.Receive()
}

// places gives paths that show the folders as the agent sees them, wherever the box's own folder is moved.
func (h *holderProcess) places() map[sandbox.Place]string {
	paths := map[sandbox.Place]string{}
	for i, place := range keptPlaces {
		paths[place] = descriptorPath(h.folders[i])
	}
	return paths
}

func descriptorPath(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }

// start runs a command line in the holder's namespaces.
func (h *holderProcess) start(command []string, files []*os.File) (box.First, error) {
	report, theirs, err := box.SocketPair()
	if err != nil {
		return box.First{}, err
	}
	err = send(h.conn, command, append([]*os.File{theirs}, files...))
	theirs.Close()
	if err != nil {
		report.Close()
		return box.First{}, errHolderEnded
	}
	process, err := receiveProcess(report)
	if err != nil {
		report.Close()
		return box.First{}, err
	}
	wait := func() error {
		defer report.Close()
		defer process.Release() //nolint:errcheck // it only closes a descriptor
		return receiveStatus(report)
	}
	return box.First{PID: process.Pid, Kill: process.Kill, Wait: wait}, nil
}

func send(conn *net.UnixConn, command []string, files []*os.File) error {
	var descriptors []int
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	// A command line is far shorter than the socket's buffer, and so is written whole or waits.
	_, _, err := conn.WriteMsgUnix(wire.Encode(command...), syscall.UnixRights(descriptors...), nil)
	return err
}

func receiveProcess(report *net.UnixConn) (*os.Process, error) {
	words, _, err := receive(report)
	if err != nil {
		return nil, errHolderEnded
	}
	if words[0] != holder.Started {
		return nil, errors.New(words[0])
	}
	pid, err := strconv.Atoi(words[1])
	if err != nil {
		return nil, err
	}
	return os.FindProcess(pid)
}

func receiveStatus(report *net.UnixConn) error {
	words, _, err := receive(report)
	if err != nil {
		return errHolderEnded
	}
	number, err := strconv.Atoi(words[0])
	if err != nil {
		return err
	}
	status := syscall.WaitStatus(number)
	switch {
	case status.Signaled():
		return fmt.Errorf("signal: %s", status.Signal())
	case status.ExitStatus() != 0:
		return sandbox.ExitStatus(status.ExitStatus())
	default:
		return nil
	}
}

// close returns once the holder has ended, which it does when its overlays are gone.
func (h *holderProcess) close() error {
	if h.gateway != nil {
		h.gateway.Close() // a box that has served it has closed it already
	}
	for _, folder := range h.folders {
		folder.Close()
	}
	h.conn.Close()
	timeout := time.AfterFunc(holderTimeout, func() { _ = h.process.Kill() })
	_, _ = h.process.Wait() // a holder's failure has shown already, in the opening or in its programs
	h.reading.Wait()
	if !timeout.Stop() {
		return errors.New("the sandbox's overlays are still in use")
	}
	return nil
}
