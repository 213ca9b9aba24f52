// Package supervisor confines a program without namespaces. Landlock bounds its files, signals and TCP. A seccomp
// filter refuses what Landlock does not see, or passes it to the sandbox's first process, which makes the call in its
// place. The supervisor never checks a call and then lets it go on, since the arguments could change in between.
//
// Like package inside, this package does its work in init. It must not import regexp, net or net/netip: those
// initialise after it, and the server's costly dependencies wait for them. A test in cmd/parley holds that.
package supervisor

import (
	"encoding/json"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"parley/internal/workspace/sandbox/inside"
)

// Verb is the argument that makes the binary act as a first process that supervises its program. Rules follow it, in
// JSON.
const Verb = "sandbox-supervise"

func init() {
	if len(os.Args) < 2 || os.Args[1] != Verb {
		return
	}
	s := &supervisor{}
	if len(os.Args) < 3 || json.Unmarshal([]byte(os.Args[2]), &s.Rules) != nil {
		inside.Fail(inside.ErrArguments)
	}
	inside.Run(s)
}

// Rules say what a program may use.
type Rules struct {
	// Read and Write are files and folders, with no links in their paths.
	Read, Write []string
	// List are folders whose names may be read, though not all of their files.
	List []string
	// Etc is a folder whose files stand in for those of their names in /etc.
	Etc string
	// Localhost is the box's own address in 127.0.0.0/8, on which it reaches only what its programs have bound.
	Localhost [4]byte
	// A program asks for the gateway at GatewayPort, and is connected to RealGatewayPort.
	GatewayPort, RealGatewayPort int
}

// supervisor stands over one program and its descendants. It implements inside.Confiner.
type supervisor struct {
	Rules
	network
}

// Confine implements inside.Confiner.
func (s *supervisor) Confine(start func() error) error {
	return onConfinedThread(s.confineThread, start)
}

// onConfinedThread runs start on a thread that is confined for good, so that what it starts is too. The thread then
// ends.
func onConfinedThread(confine, start func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread cannot end, and stands for the whole process in a signal's check.
			defer runtime.UnlockOSThread()
			done <- onConfinedThread(confine, start)
			return
		}
		if err := confine(); err != nil {
			done <- err
			return
		}
		done <- start()
	}()
	return <-done
}

func (s *supervisor) confineThread() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if err := restrict(s.Rules); err != nil {
		return err
	}
	var noCapabilities [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &noCapabilities[0]); err != nil {
		return err
	}
	listener, err := loadFilter()
	if err != nil {
		return err
	}
	go s.serve(listener)
	return nil
}

// maxConnecting bounds the connects under way. Each can wait for the program itself, and holds a thread meanwhile.
const maxConnecting = 64

// serve answers the calls that arrive on the filter's descriptor.
func (s *supervisor) serve(listener int) {
	var connecting errgroup.Group
	connecting.SetLimit(maxConnecting)
	for {
		c := call{listener: listener}
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notice) != nil {
			continue
		}
		if c.Number != unix.SYS_CONNECT {
			c.answer(s.perform(c))
			continue
		}
		started := connecting.TryGo(func() error {
			c.answer(s.connect(c))
			return nil
		})
		if !started {
			c.answer(unix.EAGAIN)
		}
	}
}

// perform makes a call in the caller's place.
func (s *supervisor) perform(c call) error {
	a := c.Args
	switch c.Number {
	case unix.SYS_SOCKET:
		return s.socket(c)
	case unix.SYS_BIND:
		return s.bind(c)
	case unix.SYS_OPENAT:
		return s.openToRead(c, a[1], a[2])
	case sysOpen:
		return s.openToRead(c, a[0], a[1])
	case sysChmod:
		return s.chmod(c, unix.AT_FDCWD, c.text(a[0]), a[1], 0)
	case unix.SYS_FCHMOD:
		return s.chmod(c, int32(a[0]), "", a[1], unix.AT_EMPTY_PATH)
	case unix.SYS_FCHMODAT:
		return s.chmod(c, int32(a[0]), c.text(a[1]), a[2], 0)
	case unix.SYS_FCHMODAT2:
		return s.chmod(c, int32(a[0]), c.text(a[1]), a[2], a[3])
	default:
		return s.touch(c)
	}
}
