// Package holder is the process that owns a bubblewrap box's user, mount, network and IPC namespaces. It builds the
// box's file system once, and then starts programs on request, which therefore share all of those.
//
// Like package inside, this package does its work in init, and must import nothing that needs package unicode.
// A test in cmd/parley holds that.
package holder

import (
	"errors"
	"os"
	"strconv"
	"syscall"

	"parley/internal/workspace/sandbox/inside"
	"parley/internal/workspace/sandbox/wire"
)

// Verb is the argument that makes the binary act as a holder.
const Verb = "sandbox-hold"

// Self is the running binary, even if its file has been replaced.
const Self = "/proc/self/exe"

func init() {
	if len(os.Args) < 2 {
		return
	}
	var err error
	switch os.Args[1] {
	case Verb:
		err = hold()
	case StarterVerb:
		err = startHolders()
	default:
		return
	}
	if err != nil {
		inside.Fail(err)
	}
	syscall.Exit(0)
}

const (
	// serverFD is a socket. The server first sends a plan on it, with one word for each step. The answer has the
	// descriptors that the steps kept. Each further message is a command line to start, or asks for a Socket.
	serverFD = 3
	// lockFD, if it is open, is a lock that must last for as long as the mounts do.
	lockFD = 4
)

// hold returns once the server has let go, and neither a process nor an overlay is left.
func hold() error {
	syscall.CloseOnExec(serverFD)
	syscall.CloseOnExec(lockFD)
	// A service manager may signal all the server's processes, and the server still has its boxes to read and close.
	if err := inside.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP); err != nil {
		return err
	}
	if err := inside.AdoptOrphans(); err != nil {
		return err
	}
	var built builder
	if err := built.followPlan(); err != nil {
		return err
	}
	defer built.unmountOverlays()
	defer inside.EndAll()
	err := wire.Send(serverFD, nil, built.kept...)
	closeAll(built.kept)
	if err != nil {
		return err
	}
	for {
		command, descriptors, err := wire.Blocking(serverFD).Receive()
		if err != nil {
			return nil
		}
		if len(descriptors) == 0 {
			return errors.New("the holder has run out of descriptors")
		}
		if command[0] == Socket {
			giveSocket(command[1], descriptors[0])
			continue
		}
		if command[0] == Step {
			built.followLater(command[1:], descriptors[0])
			continue
		}
		start(command, descriptors[0], descriptors[1:])
	}
}

// Step takes the place of a command line's program, and one more step of the plan follows it. The answer on the report
// socket is empty, or an error's text.
const Step = "step"

// Started begins the first message on a command's report socket, and the process's number follows. Any other message is
// an error's text. The second message is the process's wait status.
const Started = "started"

// start runs a command with these descriptors. A report that cannot be sent is one that the server no longer wants.
func start(command []string, report int, descriptors []int) {
	// The only variable is the starter's, which spares the first process threads too.
	attr := &syscall.ProcAttr{Env: os.Environ()}
	for _, fd := range descriptors {
		attr.Files = append(attr.Files, uintptr(fd))
	}
	pid, err := syscall.ForkExec(command[0], command, attr)
	closeAll(descriptors)
	if err != nil {
		_ = wire.Send(report, []string{"start " + command[0] + ": " + err.Error()})
		syscall.Close(report)
		return
	}
	_ = wire.Send(report, []string{Started, strconv.Itoa(pid)})
	go func() {
		defer syscall.Close(report)
		var status syscall.WaitStatus
		if _, err := syscall.Wait4(pid, &status, 0, nil); err == nil {
			_ = wire.Send(report, []string{strconv.Itoa(int(status))})
		}
	}()
}

func closeAll(descriptors []int) {
	for _, fd := range descriptors {
		syscall.Close(fd)
	}
}
