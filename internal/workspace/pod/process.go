package pod

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox"
)

// endWithin is how long a Pod gets to end a program, or all of them. After that the Pod is given up, with its files,
// so this allows for a broken stream.
func (b *podBox) endWithin() time.Duration { return 20*time.Second + b.cluster.grace }

func (b *podBox) Start(ctx context.Context, command sandbox.Command) (sandbox.Process, error) {
	if !command.Inside {
		command.Program = inImage(command.Program)
	}
	command.Env = slices.Concat(b.environ(), command.Env)
	control, started, err := b.ask(ctx, link.Request{Op: link.Start, Command: command})
	if err != nil {
		return nil, err
	}
	p := &process{box: b, control: control, ended: make(chan struct{})}
	p.stdin, err = b.open(ctx, link.Request{Op: link.Stdin, Process: started.Process}, nil)
	if err != nil {
		control.Close()
		return nil, err
	}
	p.stdout, err = b.open(ctx, link.Request{Op: link.Stdout, Process: started.Process}, nil)
	if err != nil {
		control.Close()
		p.stdin.Close()
		return nil, err
	}
	go p.watch()
	return p, nil
}

// inImage gives the path at which a Pod has one of the host's programs. A pinned runtime's folder names its version, so
// it is the same program wherever the server keeps it. Any other program has to be in the image, at its own path.
func inImage(program string) string {
	const folder = "/runtimes/"
	if at := strings.LastIndex(program, folder); at >= 0 {
		return link.Runtimes + "/" + program[at+len(folder):]
	}
	return program
}

// process implements sandbox.Process.
type process struct {
	box                    *podBox
	control, stdin, stdout channel
	ended                  chan struct{}
	err                    error
}

func (p *process) watch() {
	defer close(p.ended)
	defer p.control.Close()
	defer p.stdin.Close()
	go func() {
		// The Pod sends nothing here, and closes the channel once the program takes no more input.
		_, _ = p.stdin.Read(make([]byte, 1))
		p.stdin.Close()
	}()
	_, p.err = readReply(p.control)
}

func (p *process) Stdin() io.WriteCloser { return p.stdin }
func (p *process) Stdout() io.Reader     { return output{p.stdout} }

func (p *process) Wait() error {
	<-p.ended
	return p.err
}

func (p *process) Kill() { p.end(link.Request{Op: link.Kill}) }

func (p *process) Terminate(grace time.Duration) {
	p.end(link.Request{Op: link.Terminate, Within: grace})
}

func (p *process) end(r link.Request) {
	// Once the link is closed the Pod ends, and so does every wait for it.
	overdue := time.AfterFunc(r.Within+p.box.endWithin(), func() { p.box.session.Close() })
	defer overdue.Stop()
	_ = link.Send(p.control, r) // it fails if the program has ended
	<-p.ended
}

// output closes its channel at the end, since a box may run any number of programs.
type output struct{ from channel }

func (o output) Read(data []byte) (int, error) {
	n, err := o.from.Read(data)
	if errors.Is(err, io.EOF) {
		o.from.Close()
	}
	return n, err
}
