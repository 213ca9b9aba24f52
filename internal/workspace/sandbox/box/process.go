package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// exitTimeout is how long the first process gets to end the others before it is killed itself.
	exitTimeout = 3 * time.Second
	// keptStderr is how much of the end of a program's stderr is kept for an error.
	keptStderr = 2 << 10
)

// process is a first process with all that it runs.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	// control is the socket to the first process. When it closes, even by the server's death, the tree ends.
	control *net.UnixConn

	ended chan struct{}
	err   error
}

func spawn(cmd *exec.Cmd) (*process, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours := os.NewFile(uintptr(pair[0]), "control")
	theirs := os.NewFile(uintptr(pair[1]), "control")
	defer ours.Close()
	defer theirs.Close()
	control, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, control: control.(*net.UnixConn), ended: make(chan struct{})}

	// The pipe is ours and not exec's, which would close it at the exit with output still unread.
	var output *os.File
	p.stdout, output, err = os.Pipe()
	if err != nil {
		return nil, errors.Join(err, control.Close())
	}
	defer output.Close()
	stderr := &tail{}
	cmd.Stdout = output
	cmd.Stderr = stderr
	cmd.ExtraFiles = append([]*os.File{theirs}, cmd.ExtraFiles...)
	cmd.WaitDelay = exitTimeout
	p.stdin, err = cmd.StdinPipe()
	if err != nil {
		p.release()
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		p.release()
		return nil, err
	}
	go func() {
		defer close(p.ended)
		if err := cmd.Wait(); err != nil {
			p.err = fmt.Errorf("%w: %s", err, strings.TrimSpace(string(stderr.kept)))
		}
	}()
	return p, nil
}

// started waits until the program runs, and returns the gateway's listener if the first process made one.
func (p *process) started(ctx context.Context) (net.Listener, error) {
	defer context.AfterFunc(ctx, func() { _ = p.control.SetReadDeadline(time.Now()) })()
	rights := make([]byte, unix.CmsgSpace(4))
	n, rightsLen, _, _, err := p.control.ReadMsgUnix(make([]byte, 1), rights)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil || n == 0:
		p.Kill()
		return nil, fmt.Errorf("the sandbox did not start: %w", p.Wait())
	case rightsLen == 0:
		return nil, nil
	}
	messages, err := unix.ParseSocketControlMessage(rights[:rightsLen])
	if err != nil {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	listener := os.NewFile(uintptr(fds[0]), "gateway")
	defer listener.Close()
	return net.FileListener(listener)
}

func (p *process) Stdin() io.WriteCloser { return p.stdin }
func (p *process) Stdout() io.Reader     { return p.stdout }

func (p *process) Wait() error {
	<-p.ended
	return p.err
}

func (p *process) Kill() {
	p.control.Close()
	select {
	case <-p.ended:
	case <-time.After(exitTimeout):
		_ = p.cmd.Process.Kill() // it may have ended just now
		<-p.ended
	}
}

func (p *process) release() {
	p.control.Close()
	p.stdout.Close()
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(b []byte) (int, error) {
	t.kept = append(t.kept, b...)
	t.kept = t.kept[max(len(t.kept)-keptStderr, 0):]
	return len(b), nil
}
