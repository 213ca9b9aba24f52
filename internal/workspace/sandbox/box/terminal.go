package box

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/inside"
)

// StartTerminal implements sandbox.Box.
func (b *Box) StartTerminal(ctx context.Context, guest sandbox.Guest) (sandbox.Terminal, error) {
	if b.confined.LaunchGuest == nil {
		return nil, sandbox.ErrNoTerminal
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped {
		return nil, errClosed
	}
	env := maps.Clone(b.env)
	maps.DeleteFunc(env, guest.Omit)
	env.set(guest.Env...)
	pairs, err := env.pairs()
	if err != nil {
		return nil, err
	}
	options := inside.Options{
		User: b.confined.User, Terminal: true, Dir: b.Inside().Work, ProgramArgs: guest.Args, Env: pairs,
	}
	var p *process
	err = InTurn(ctx, func() (err error) {
		p, err = launchGuest(b.confined, guest)
		if err != nil {
			return err
		}
		return p.run(ctx, options)
	})
	if err != nil {
		return nil, err
	}
	b.processes = append(slices.DeleteFunc(b.processes, (*process).finished), p)
	return terminal{p}, nil
}

// launchGuest gives the process a terminal's master as its stdout, and no stdin.
func launchGuest(confined Confinement, guest sandbox.Guest) (*process, error) {
	p := &process{ended: make(chan struct{})}
	theirs, err := p.connectTerminal(guest.Size)
	for _, file := range theirs {
		defer file.Close()
	}
	if err == nil {
		p.first, err = confined.LaunchGuest(guest, theirs)
	}
	if err != nil {
		p.disconnect()
		p.stdout.Close()
		return nil, err
	}
	return p, nil
}

func (p *process) connectTerminal(size sandbox.Size) (theirs Descriptors, err error) {
	master, tty, err := pty.Open()
	if err != nil {
		return theirs, err
	}
	defer master.Close()
	theirs[0], theirs[1] = tty, tty
	p.stdout.pipe, err = interruptible(master)
	if err != nil {
		return theirs, err
	}
	if err := (terminal{p}).Resize(size); err != nil {
		return theirs, err
	}
	p.stderr, theirs[2], err = os.Pipe()
	if err != nil {
		return theirs, err
	}
	p.control, theirs[3], err = SocketPair()
	return theirs, err
}

// interruptible copies a file, in such a way that closing the copy ends its reads and writes. Package pty leaves its
// files blocking.
func interruptible(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "terminal"), nil
}

// terminal implements sandbox.Terminal.
type terminal struct{ process *process }

func (t terminal) master() *os.File { return t.process.stdout.pipe }

func (t terminal) Read(b []byte) (int, error) {
	n, err := t.master().Read(b)
	if errors.Is(err, syscall.EIO) || errors.Is(err, os.ErrClosed) {
		return n, io.EOF
	}
	return n, err
}

func (t terminal) Write(b []byte) (int, error) { return t.master().Write(b) }

func (t terminal) Resize(size sandbox.Size) error {
	conn, err := t.master().SyscallConn()
	if err != nil {
		return err
	}
	var resizeErr error
	err = conn.Control(func(fd uintptr) {
		resizeErr = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
	})
	return errors.Join(err, resizeErr)
}

func (t terminal) Wait() error { return t.process.Wait() }

func (t terminal) Close() {
	t.process.Kill()
	t.process.stdout.drained.Store(true)
	t.process.stdout.Close()
}
