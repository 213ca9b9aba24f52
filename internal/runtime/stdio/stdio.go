// Package stdio is what the adapters share: a program that speaks lines of JSON, and the queue of its events.
package stdio

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
)

const (
	// startTimeout bounds a program's start, also from a cold disk on a busy machine.
	startTimeout = time.Minute
	// exitTimeout is how long a program gets to exit by itself.
	exitTimeout = 2 * time.Second
)

// Handler reads a program's output. Its methods are called with the Program locked.
type Handler interface {
	// Line takes one line, which it must not keep.
	Line(line []byte)
	// Ended is the last call.
	Ended(err error)
}

// Program is a running agent program. Its lock also guards the adapter's own state.
type Program struct {
	sync.Mutex

	process sandbox.Process
	input   *queue[[]byte]
	events  *queue[runtime.Event]
	ended   chan struct{}
	err     error
	running sync.WaitGroup
}

// Start runs a command. Nothing is read until Listen.
func Start(ctx context.Context, box sandbox.Box, cmd sandbox.Command) (*Program, error) {
	// A program may have a server of its own, as opencode has, through which a visitor could command the agent.
	cmd.HidePorts = true
	process, err := box.Start(ctx, cmd)
	if err != nil {
		return nil, err
	}
	p := &Program{process: process, ended: make(chan struct{})}
	p.input = newQueue(weighMessage)
	p.events = newQueue(weighEvent)
	p.running.Go(p.input.run)
	p.running.Go(p.events.run)
	p.running.Go(func() {
		defer process.Stdin().Close()
		for line := range p.input.out {
			// A program that cannot be written to has ended, which its output will show.
			_, _ = process.Stdin().Write(line)
		}
	})
	return p, nil
}

// Err is nil until the program has ended. The caller holds the lock.
func (p *Program) Err() error { return p.err }

// Send queues a message, which must be of a type that JSON can hold.
func Send[T any](p *Program, message T) {
	line, err := json.Marshal(message)
	if err != nil {
		panic(err)
	}
	p.input.push(append(line, '\n'))
}

// Await waits for a reply that the Handler will pass on. The caller does not hold the lock.
func Await[T any](ctx context.Context, p *Program, reply <-chan T) (v T, err error) {
	select {
	case v = <-reply:
		return v, nil
	case <-p.ended:
		if len(reply) > 0 {
			return <-reply, nil
		}
		return v, p.err
	case <-time.After(startTimeout):
		return v, errors.New("the program does not answer")
	case <-ctx.Done():
		return v, context.Cause(ctx)
	}
}

// Emit queues an event.
func (p *Program) Emit(e runtime.Event) { p.events.push(e) }

// Events implements runtime.Session.
func (p *Program) Events() <-chan runtime.Event { return p.events.out }

// Close implements runtime.Session.
func (p *Program) Close() error {
	p.input.end()
	// Events that nobody takes would keep the program from finishing.
	p.running.Go(func() {
		for range p.events.out {
		}
	})
	select {
	case <-p.ended:
	case <-time.After(exitTimeout):
	}
	p.process.Kill()
	p.running.Wait()
	return nil
}
