package runtimetest

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
	"parley/internal/workspace/sandbox"
)

// recorded is a box and its one process, which hears nothing and writes what it was given.
type recorded struct {
	sandbox.Box
	output io.Reader
}

func (r recorded) Start(context.Context, sandbox.Command) (sandbox.Process, error) { return r, nil }

func (r recorded) Stdin() io.WriteCloser     { return r }
func (r recorded) Stdout() io.Reader         { return r.output }
func (recorded) Write(p []byte) (int, error) { return len(p), nil }
func (recorded) Close() error                { return nil }
func (recorded) Wait() error                 { return nil }
func (recorded) Terminate(time.Duration)     {}
func (recorded) Kill()                       {}

// Replay gives a program's output to an adapter that has begun a turn, and returns the turn's events.
// It checks what the contract promises whatever a program writes.
func Replay(t *testing.T, output string, begin func(*stdio.Program) stdio.Handler) (all []runtime.Event) {
	t.Helper()
	p, err := stdio.Start(t.Context(), recorded{output: strings.NewReader(output)}, sandbox.Command{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	p.Listen(begin(p))
	passages := 0
	done := false
	for e := range p.Events() {
		sound := !done
		switch e := e.(type) {
		case runtime.Text:
			if e.Opens {
				passages++
			}
			sound = sound && passages > 0
		case runtime.Retract:
			passages -= e.Passages
			sound = sound && passages >= 0
		case runtime.Allowances:
			_, err := json.Marshal(e)
			sound = sound && err == nil
		case runtime.PermissionRequest:
			e.Answer(runtime.ErrIdle)
		case runtime.QuestionRequest:
			e.Answer(make([][]string, len(e.Questions)), nil)
		case runtime.Done:
			done = true
		}
		if !sound {
			t.Errorf("%#v came after %#v", e, all)
		}
		all = append(all, e)
	}
	if !done {
		t.Errorf("the turn never ended: %#v", all)
	}
	return all
}

// Only picks the events of one type.
func Only[E runtime.Event](events []runtime.Event) (all []E) {
	for _, e := range events {
		if e, ok := e.(E); ok {
			all = append(all, e)
		}
	}
	return all
}
