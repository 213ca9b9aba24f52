// Package control lets any part of a turn end it, or run a task beside it.
package control

import (
	"context"
	"log/slog"
	"sync"

	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/pipeline/turn/ending"
)

// Turn is the control of one turn. Its methods may be called from any goroutine.
type Turn struct {
	// Waits counts what the turn is waiting for besides its agent.
	Waits *approval.Waits

	ctx     context.Context
	cancel  context.CancelCauseFunc
	leaving chan struct{}
	tasks   sync.WaitGroup
	log     *slog.Logger
}

// New returns the control of a turn that lasts no longer than ctx.
func New(ctx context.Context, log *slog.Logger) *Turn {
	t := &Turn{Waits: approval.NewWaits(), leaving: make(chan struct{}, 1), log: log}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	return t
}

// Context ends with the turn. Its cause is the ending.
func (t *Turn) Context() context.Context { return t.ctx }

// End cuts the turn short. The first reason given is the one that people read.
func (t *Turn) End(how ending.Ending) {
	t.Waits.Cut()
	t.cancel(how)
}

// Crash ends the turn for a fault of Parley's own.
func (t *Turn) Crash(err error) {
	t.log.Error("turn failed", "err", err)
	t.End(ending.Broken)
}

// IsEnding reports whether the turn is over, or about to be.
func (t *Turn) IsEnding() bool { return t.ctx.Err() != nil }

// EndSoon is for an agent that has said that it will look again later.
func (t *Turn) EndSoon() { async.Notify(t.leaving) }

// Leaving is ready after EndSoon.
func (t *Turn) Leaving() <-chan struct{} { return t.leaving }

// Beside runs a task on another goroutine. An error that the task returns fails the turn.
func (t *Turn) Beside(task func() error) {
	t.tasks.Go(func() {
		if err := panics.Catch(task); err != nil {
			t.Crash(err)
		}
	})
}

// AwaitTasks returns once nothing runs beside the turn.
func (t *Turn) AwaitTasks() { t.tasks.Wait() }
