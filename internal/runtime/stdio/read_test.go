package stdio

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/lib/panics"
	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
)

// babbler is a program, with its sandbox, that writes one piece of text for ever and reads nothing.
type babbler struct {
	sandbox.Box
	piece   string
	written atomic.Int64
	stdout  *io.PipeReader
	stdin   *io.PipeWriter
}

func (b *babbler) Start(context.Context, sandbox.Command) (sandbox.Process, error) {
	stdout, output := io.Pipe()
	b.stdout = stdout
	_, b.stdin = io.Pipe()
	go func() {
		piece := []byte(b.piece)
		for {
			n, err := output.Write(piece)
			b.written.Add(int64(n))
			if err != nil {
				return
			}
		}
	}()
	return b, nil
}

func (b *babbler) Stdin() io.WriteCloser { return b.stdin }
func (b *babbler) Stdout() io.Reader     { return b.stdout }
func (b *babbler) Wait() error           { return nil }

func (b *babbler) Terminate(time.Duration) { b.Kill() }

func (b *babbler) Kill() {
	b.stdout.Close()
	b.stdin.Close()
}

type handler struct {
	*Program
	line func(*Program, []byte)
}

func (h handler) Line(line []byte) { h.line(h.Program, line) }
func (h handler) Ended(err error)  { h.Emit(runtime.Done{Failure: &runtime.Failure{Err: err}}) }

func listen(t *testing.T, b *babbler, line func(*Program, []byte)) *Program {
	p, err := Start(t.Context(), b, sandbox.Command{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		b.Kill()
		p.Close()
	})
	p.Listen(handler{p, line})
	return p
}

func TestTURN10AProgramWaitsWhileItsEventsAreNotTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &babbler{piece: strings.Repeat("x", 1<<20) + "\n"}
		p := listen(t, b, func(p *Program, line []byte) { p.Emit(runtime.Text{Text: string(line)}) })
		synctest.Wait()
		if mib := b.written.Load() >> 20; mib < 32 || mib > 34 {
			t.Errorf("it was let write %d MiB", mib)
		}
		for range 50 {
			if text, _ := (<-p.Events()).(runtime.Text); len(text.Text) != 1<<20 {
				t.Fatalf("got a text of %d bytes", len(text.Text))
			}
		}
	})
}

func TestTURN10AProgramIsEndedForWhatItsReaderCannotTake(t *testing.T) {
	for name, c := range map[string]struct {
		piece string
		line  func(*Program, []byte)
		is    func(error) bool
	}{
		"an endless line": {
			strings.Repeat("x", 1<<20), func(*Program, []byte) {},
			func(err error) bool { return errors.Is(err, errLongLine) },
		},
		"requests whose answers it does not read": {
			"request\n", func(p *Program, _ []byte) { Send(p, strings.Repeat("x", 10_000)) },
			func(err error) bool { return errors.Is(err, errNotReading) },
		},
		"a line on which the adapter panics": {"line\n", func(*Program, []byte) { panic("on purpose") }, panics.Is},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := listen(t, &babbler{piece: c.piece}, c.line)
				if err := (<-p.Events()).(runtime.Done).Failure.Err; !c.is(err) {
					t.Errorf("it ended with %v", err)
				}
				synctest.Wait()
				if !p.TryLock() {
					t.Error("its lock is still held")
				}
			})
		})
	}
}
