// Package supervisor confines a program without namespaces. Landlock bounds its files, signals and TCP. A seccomp filter
// refuses what Landlock does not see, or passes it to the sandbox's first process, which makes the call in its place.
// It never checks a call and then lets it go on, since the arguments could change in between.
package supervisor

import (
	"cmp"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Rules say what a program may use.
type Rules struct {
	// Read and Write are files and folders, with no links in their paths.
	Read, Write []string
	// Etc is a folder whose files stand in for those of their names in /etc.
	Etc string
}

// Supervisor stands over one program and its descendants.
type Supervisor struct {
	Rules
	network
	// calls is the filter's descriptor.
	calls int
}

// New opens the door, which the program finds at the given port of localhost.
func New(r Rules, doorPort int) (w *Supervisor, door *os.File, err error) {
	w = &Supervisor{Rules: r}
	door, err = w.open(doorPort)
	return w, door, err
}

// Confine runs start on a thread that is confined for good, so that what it starts is too. The thread then ends.
func (w *Supervisor) Confine(start func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// That one cannot end, and stands for the whole process in a signal's check.
			defer runtime.UnlockOSThread()
			done <- w.Confine(start)
			return
		}
		var none [2]unix.CapUserData
		err := cmp.Or(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), restrict(w.Rules),
			unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
		if err == nil {
			w.calls, err = filter()
		}
		if err == nil {
			go w.serve()
			err = start()
		}
		done <- err
	}()
	return <-done
}

func (w *Supervisor) serve() {
	// A connect can wait for the program itself, and holds a thread meanwhile.
	var connecting errgroup.Group
	connecting.SetLimit(64)
	for {
		c := call{to: w.calls}
		switch err := ioctl(w.calls, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notice); {
		case err != nil:
		case c.Number != unix.SYS_CONNECT:
			c.answer(w.make(c))
		case !connecting.TryGo(func() error { c.answer(w.connect(c)); return nil }):
			c.answer(unix.EAGAIN)
		}
	}
}

func (w *Supervisor) make(c call) error {
	a := c.Args
	switch c.Number {
	case unix.SYS_SOCKET:
		return w.socket(c)
	case unix.SYS_BIND:
		return w.bind(c)
	case unix.SYS_OPENAT:
		return w.read(c, a[1], a[2])
	case sysOpen:
		return w.read(c, a[0], a[1])
	case sysChmod:
		return w.chmod(c, unix.AT_FDCWD, c.text(a[0]), a[1], 0)
	case unix.SYS_FCHMOD:
		return w.chmod(c, int32(a[0]), "", a[1], unix.AT_EMPTY_PATH)
	case unix.SYS_FCHMODAT:
		return w.chmod(c, int32(a[0]), c.text(a[1]), a[2], 0)
	case unix.SYS_FCHMODAT2:
		return w.chmod(c, int32(a[0]), c.text(a[1]), a[2], a[3])
	default:
		return w.touch(c)
	}
}
