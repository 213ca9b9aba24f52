package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"parley/internal/lib/async"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/inside"
)

const (
	// exitTimeout is how long the first process gets to end the others before it is killed itself.
	exitTimeout = 3 * time.Second
	// keptStderr is how much of the end of a program's stderr is kept for an error.
	keptStderr = 2 << 10
)

// process is a first process with all that it runs.
type process struct {
	first         First
	stdin, stderr *os.File
	stdout        output
	// control is the socket to the first process. When it closes, even by the server's death, the tree ends.
	control *net.UnixConn
	// input identifies the pipe of stdin, also once the server's end is closed.
	input      os.FileInfo
	hidesPorts bool

	ended chan struct{}
	err   error
}

func launch(confined Confinement, command sandbox.Command) (*process, error) {
	p := &process{ended: make(chan struct{}), hidesPorts: command.HidePorts}
	theirs, err := p.connect()
	for _, file := range theirs {
		defer file.Close()
	}
	if err == nil {
		p.first, err = confined.Launch(command, theirs)
	}
	if err != nil {
		p.disconnect()
		p.stdout.Close()
		return nil, err
	}
	return p, nil
}

// connect makes the pipes and the socket. After a failure, some of the files are nil.
func (p *process) connect() (theirs Descriptors, err error) {
	theirs[0], p.stdin, err = os.Pipe()
	if err != nil {
		return theirs, err
	}
	p.input, err = p.stdin.Stat()
	if err != nil {
		return theirs, err
	}
	p.stdout.pipe, theirs[1], err = os.Pipe()
	if err != nil {
		return theirs, err
	}
	p.stderr, theirs[2], err = os.Pipe()
	if err != nil {
		return theirs, err
	}
	p.control, theirs[3], err = SocketPair()
	return theirs, err
}

// disconnect leaves stdout open, which may still have output to read.
func (p *process) disconnect() {
	p.stdin.Close()
	p.stderr.Close()
	if p.control != nil {
		p.control.Close()
	}
}

func (p *process) watch() {
	defer close(p.ended)
	defer p.disconnect()
	stderr := make(chan string)
	go func() {
		var end Tail
		_, _ = io.Copy(&end, p.stderr) // a deadline may end it
		stderr <- end.String()
	}()
	err := p.first.Wait()
	// If only a process on the way to the first one has died, this ends the rest, and stderr ends with them.
	_ = p.control.CloseWrite()
	_ = p.stderr.SetReadDeadline(time.Now().Add(exitTimeout)) // a pipe takes one
	said := <-stderr
	p.err = err
	if err != nil && said != "" {
		p.err = fmt.Errorf("%w: %s", err, said)
	}
}

// run has the first process start the program. After a failure, nothing of the process is left.
func (p *process) run(ctx context.Context, options inside.Options) error {
	options.Program = p.first.Program
	stop := context.AfterFunc(ctx, func() { p.control.Close() })
	_, err := p.control.Write(options.Encode())
	if err == nil {
		_, err = p.control.Read(make([]byte, 1))
	}
	interrupted := !stop()
	// Watching closes the socket, and so must not begin before the answer of a short-lived program has been read.
	go p.watch()
	if !interrupted && err == nil {
		return nil
	}
	p.Kill()
	p.stdout.Close()
	if interrupted {
		return context.Cause(ctx)
	}
	return fmt.Errorf("the sandbox did not start: %w", p.Wait())
}

func (p *process) Stdin() io.WriteCloser { return p.stdin }
func (p *process) Stdout() io.Reader     { return &p.stdout }

func (p *process) Wait() error {
	<-p.ended
	return p.err
}

func (p *process) Kill() {
	_ = p.control.CloseWrite() // it is closed already if the process has ended
	select {
	case <-p.ended:
	case <-time.After(exitTimeout):
		_ = p.first.Kill() // it may have ended just now
		<-p.ended
	}
}

func (p *process) Terminate(grace time.Duration) {
	_, _ = p.control.Write([]byte{1}) // it fails if the process has ended
	select {
	case <-p.ended:
	case <-time.After(grace):
		p.Kill()
	}
}

// finished reports whether the process holds nothing any more.
func (p *process) finished() bool { return async.IsClosed(p.ended) && p.stdout.drained.Load() }

// output closes its pipe at the end, since a box may run any number of programs.
type output struct {
	pipe    *os.File
	drained atomic.Bool
}

func (o *output) Read(b []byte) (int, error) {
	if o.drained.Load() {
		return 0, io.EOF
	}
	n, err := o.pipe.Read(b)
	if errors.Is(err, io.EOF) {
		o.drained.Store(true)
		o.Close()
	}
	return n, err
}

func (o *output) Close() { o.pipe.Close() }

// Tail keeps the end of what is written to it.
type Tail struct{ kept []byte }

func (t *Tail) Write(b []byte) (int, error) {
	t.kept = append(t.kept, b...)
	t.kept = t.kept[max(len(t.kept)-keptStderr, 0):]
	return len(b), nil
}

func (t *Tail) String() string { return strings.TrimSpace(string(t.kept)) }
