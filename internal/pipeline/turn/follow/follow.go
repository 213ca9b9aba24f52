// Package follow gives the agent one prompt, and acts on each of its events until it has dealt with that.
package follow

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/fault"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/pipeline/turn/control"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turn/meter"
	"parley/internal/pipeline/turn/outage"
	"parley/internal/pipeline/turn/session"
	"parley/internal/pipeline/turn/steer"
	"parley/internal/runtime"
)

const (
	// interruptFor is how long an agent gets to stop by itself before its sandbox is ended.
	interruptFor = 5 * time.Second
	// maxFailure is how much of a runtime's failure goes to the server's log.
	maxFailure = 16 << 10
	// leaveIn is how long an agent may go on after it has asked to look again later.
	leaveIn = time.Minute
)

var errOutputEnded = errors.New("the agent's output ended")

// Follower reads the agent's events for one turn, on the turn's goroutine.
type Follower struct {
	Control   *control.Turn
	Session   *session.Session
	Memory    *session.Memory
	Steering  *steer.Steering
	Approvals *approval.Approvals
	Meter     *meter.Meter
	Router    *outage.Router
	Journal   *journal.Journal
	Log       *slog.Logger
}

// Ask gives the agent one prompt, and follows it.
func (f *Follower) Ask(ctx context.Context, draft *compose.Draft, p runtime.Prompt) ending.Outcome {
	p.Lasting = draft.Lasting()
	f.Meter.BeginPrompt()
	passagesBefore := f.Journal.Passages()
	if err := f.Session.Agent().Prompt(ctx, p); err != nil {
		f.Session.Stop(ctx)
		return f.agentFailed(ctx, fault.Exited, err)
	}
	result := f.follow(ctx, draft)
	f.Steering.ReturnUnreadEdits()
	last := f.Meter.Causes().Last
	if result.Ending != ending.Answered || last != fault.Declined && last != fault.Cut {
		return result
	}
	// Some programs pass a refusal or a cut answer off as a whole one.
	if last == fault.Declined {
		f.Journal.Retract(min(f.Journal.Passages()-passagesBefore, 1))
	}
	return f.agentFailed(ctx, last, fmt.Errorf("the model's last answer was %s", last))
}

// Compact has a program that is a runtime.Compacter shorten its memory, and follows it.
func (f *Follower) Compact(ctx context.Context, draft *compose.Draft) ending.Outcome {
	if err := f.Session.Agent().(runtime.Compacter).Compact(ctx); err != nil {
		f.Session.Stop(ctx)
		return f.agentFailed(ctx, fault.Exited, err)
	}
	return f.follow(ctx, draft)
}

// agentFailed is the outcome of a runtime's failure.
func (f *Follower) agentFailed(ctx context.Context, cause fault.Cause, err error) ending.Outcome {
	return ending.FailureUnlessCut(ctx, ending.AgentFailure(f.Router.Payer(), f.Meter.Explain(cause)), err)
}

// follow records what the agent does until it has dealt with its prompt.
func (f *Follower) follow(ctx context.Context, draft *compose.Draft) ending.Outcome {
	silence := newSilence()
	defer silence.timer.Stop()
	var timeToLeave <-chan time.Time
	for {
		var err error
		select {
		case e, open := <-f.Session.Agent().Events():
			if !open {
				f.Session.Stop(ctx)
				return f.agentFailed(ctx, fault.Exited, errOutputEnded)
			}
			if done, ok := e.(runtime.Done); ok {
				return f.outcomeOf(ctx, done)
			}
			silence.hear(e)
			err = f.record(ctx, e)
		case <-f.Journal.Due():
			err = f.Journal.Flush(ctx)
		case input := <-f.Steering.Offers():
			// The agent has been given more to do.
			timeToLeave = nil
			err = f.Steering.Give(ctx, f.Session.Agent(), draft, input)
		case <-f.Control.Leaving():
			timeToLeave = time.After(leaveIn)
		case <-timeToLeave:
			timeToLeave = time.After(leaveIn)
			if f.Control.Waits.None() {
				f.Control.End(ending.Answered)
			}
		case <-f.Steering.Edited():
			err = f.Steering.GiveEdits(ctx, f.Session.Agent(), draft)
		case <-f.Control.Waits.Ended():
			silence.restart()
		case <-silence.timer.C:
			if f.Control.Waits.None() {
				f.Control.End(ending.Stuck)
			}
		case <-ctx.Done():
			return f.interrupt(ctx)
		}
		if err != nil {
			f.Session.Stop(ctx)
			return ending.Failure(ending.Broken, err)
		}
	}
}

// interrupt stops the agent, and keeps what it says meanwhile. An agent that will not stop is killed.
func (f *Follower) interrupt(ctx context.Context) ending.Outcome {
	done, err := f.awaitInterrupt(ctx)
	if err != nil {
		f.Log.Warn("the agent did not stop when asked, so its sandbox is ended", "err", err)
		f.Session.Stop(ctx)
		return ending.FailureUnlessCut(ctx, ending.Broken, err)
	}
	return f.outcomeOf(ctx, done)
}

func (f *Follower) awaitInterrupt(ctx context.Context) (runtime.Done, error) {
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), interruptFor)
	defer cancel()
	if err := f.Session.Agent().Interrupt(grace); err != nil {
		return runtime.Done{}, err
	}
	for {
		select {
		case e, open := <-f.Session.Agent().Events():
			if !open {
				return runtime.Done{}, errOutputEnded
			}
			if done, ok := e.(runtime.Done); ok {
				return done, nil
			}
			if err := f.record(ctx, e); err != nil {
				return runtime.Done{}, err
			}
		case <-grace.Done():
			return runtime.Done{}, grace.Err()
		}
	}
}

func (f *Follower) outcomeOf(ctx context.Context, done runtime.Done) ending.Outcome {
	if done.Leftovers || done.Failure != nil && done.Failure.Cause == fault.Exited {
		f.Session.Stop(ctx)
	}
	switch {
	case done.Failure != nil && panics.Is(done.Failure.Err):
		return ending.Outcome{Ending: ending.Broken, Err: done.Failure.Err}
	case done.Failure != nil:
		return f.agentFailed(ctx, done.Failure.Cause, f.shorten(done.Failure.Err))
	case done.Interrupted, ctx.Err() != nil && f.Control.Waits.WereCut():
		// What an agent says once its question has been taken back is no answer.
		return f.agentFailed(ctx, fault.Unknown, errors.New("the agent stopped by itself"))
	default:
		// An answer that was finished as it was being cut is still an answer.
		return ending.Outcome{Ending: ending.Answered}
	}
}

// shorten bounds a failure, which may quote a whole line of the agent's output.
func (f *Follower) shorten(err error) error {
	if err == nil || len(err.Error()) <= maxFailure {
		return err
	}
	// A secret that was cut in two could not be masked afterwards.
	return errors.New(chat.Clip(f.Journal.Masker().Mask(err.Error()), maxFailure))
}

// record acts on one of the agent's events, and logs it.
func (f *Follower) record(ctx context.Context, e runtime.Event) error {
	if err := f.Journal.Count(e); err != nil {
		return err
	}
	switch e := e.(type) {
	case runtime.Remembered:
		return f.Memory.Keep(ctx, e.Memory)
	case runtime.Steered:
		return f.Steering.MarkRead(ctx)
	case runtime.PermissionRequest:
		if f.Approvals.AllowsBuiltIn(e.Tool) {
			e.Answer(nil)
		} else {
			f.waitBeside(func() { f.Approvals.DecideBuiltIn(ctx, e) })
		}
	case runtime.QuestionRequest:
		f.waitBeside(func() { f.Approvals.Relay(ctx, e) })
	case runtime.ContextSize:
		f.Session.SetContextSize(int64(e))
	}
	f.Meter.Observe(ctx, e)
	f.Router.Observe(e)
	return f.Journal.Add(ctx, e)
}

// waitBeside runs what may wait for a person, so that the turn goes on reading the agent's events.
func (f *Follower) waitBeside(wait func()) {
	f.Control.Beside(func() error {
		defer f.Control.Waits.Begin()()
		wait()
		return nil
	})
}
