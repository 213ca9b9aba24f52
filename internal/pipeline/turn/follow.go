package turn

import (
	"context"
	"errors"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/fault"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/repolist"
	"parley/internal/runtime"
	"parley/internal/store"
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

// agent is the running program.
func (r *run) agent() runtime.Session { return r.session.workspace.Worker().Session }

// agentFailed is the outcome of a runtime's failure.
func (r *run) agentFailed(ctx context.Context, cause fault.Cause, err error) outcome {
	return failureUnlessCut(ctx, agentFailure(r.presentSpec(), r.meter.Explain(cause)), err)
}

// follow records what the agent does until it has dealt with its prompt.
func (r *run) follow(ctx context.Context) outcome {
	silence := newSilence()
	defer silence.timer.Stop()
	var timeToLeave <-chan time.Time
	for {
		var err error
		select {
		case e, open := <-r.agent().Events():
			if !open {
				r.session.Stop(ctx)
				return r.agentFailed(ctx, fault.Exited, errOutputEnded)
			}
			if done, ok := e.(runtime.Done); ok {
				return r.outcomeOf(ctx, done)
			}
			silence.hear(e)
			err = r.record(ctx, e)
		case <-r.journal.Due():
			err = r.journal.Flush(ctx)
		case input := <-r.steers:
			// The agent has been given more to do.
			timeToLeave = nil
			err = r.steer(ctx, input)
		case <-r.leaving:
			timeToLeave = time.After(leaveIn)
		case <-timeToLeave:
			timeToLeave = time.After(leaveIn)
			if r.turn.waits.None() {
				r.turn.End(answered)
			}
		case <-r.turn.edits.arrived:
			err = r.steerEdits(ctx)
		case <-r.turn.waits.Ended():
			silence.restart()
		case <-silence.timer.C:
			if r.turn.waits.None() {
				r.turn.End(stuck)
			}
		case <-ctx.Done():
			return r.interrupt(ctx)
		}
		if err != nil {
			r.session.Stop(ctx)
			return failure(Broken, err)
		}
	}
}

// interrupt stops the agent, and keeps what it says meanwhile. An agent that will not stop is killed.
func (r *run) interrupt(ctx context.Context) outcome {
	done, err := r.awaitInterrupt(ctx)
	if err != nil {
		r.log.Warn("the agent did not stop when asked, so its sandbox is ended", "err", err)
		r.session.Stop(ctx)
		return failureUnlessCut(ctx, Broken, err)
	}
	return r.outcomeOf(ctx, done)
}

func (r *run) awaitInterrupt(ctx context.Context) (runtime.Done, error) {
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), interruptFor)
	defer cancel()
	if err := r.agent().Interrupt(grace); err != nil {
		return runtime.Done{}, err
	}
	for {
		select {
		case e, open := <-r.agent().Events():
			if !open {
				return runtime.Done{}, errOutputEnded
			}
			if done, ok := e.(runtime.Done); ok {
				return done, nil
			}
			if err := r.record(ctx, e); err != nil {
				return runtime.Done{}, err
			}
		case <-grace.Done():
			return runtime.Done{}, grace.Err()
		}
	}
}

func (r *run) outcomeOf(ctx context.Context, done runtime.Done) outcome {
	if done.Leftovers || done.Failure != nil && done.Failure.Cause == fault.Exited {
		r.session.Stop(ctx)
	}
	switch {
	case done.Failure != nil && panics.Is(done.Failure.Err):
		return outcome{Broken, done.Failure.Err}
	case done.Failure != nil:
		return r.agentFailed(ctx, done.Failure.Cause, r.shorten(done.Failure.Err))
	case done.Interrupted, ctx.Err() != nil && r.turn.waits.WereCut():
		// What an agent says once its question has been taken back is no answer.
		return r.agentFailed(ctx, fault.Unknown, errors.New("the agent stopped by itself"))
	default:
		// An answer that was finished as it was being cut is still an answer.
		return outcome{ending: answered}
	}
}

// shorten bounds a failure, which may quote a whole line of the agent's output.
func (r *run) shorten(err error) error {
	if err == nil || len(err.Error()) <= maxFailure {
		return err
	}
	// A secret that was cut in two could not be masked afterwards.
	return errors.New(chat.Clip(r.journal.Masker().Mask(err.Error()), maxFailure))
}

// record acts on one of the agent's events, and logs it.
func (r *run) record(ctx context.Context, e runtime.Event) error {
	if err := r.journal.Count(e); err != nil {
		return err
	}
	switch e := e.(type) {
	case runtime.Remembered:
		return r.remember(ctx, e.Memory)
	case runtime.Steered:
		return r.markSteerRead(ctx)
	case runtime.PermissionRequest:
		if r.approvals.AllowsBuiltIn(e.Tool) {
			e.Answer(nil)
		} else {
			r.waitBeside(func() { r.approvals.DecideBuiltIn(ctx, e) })
		}
	case runtime.QuestionRequest:
		r.waitBeside(func() { r.approvals.Relay(ctx, e) })
	case runtime.ContextSize:
		r.session.contextSize = int64(e)
	}
	r.meter.Observe(ctx, e)
	r.router.Observe(e)
	return r.journal.Add(ctx, e)
}

// waitBeside runs what may wait for a person, so that the turn goes on reading the agent's events.
func (r *run) waitBeside(wait func()) {
	r.beside(func() error {
		defer r.turn.waits.Begin()()
		wait()
		return nil
	})
}

// remember stores where the runtime keeps the conversation.
func (r *run) remember(ctx context.Context, memory string) error {
	r.session.remembers = true
	runtimeName := r.spec.Agent.Runtime
	if r.memory.Runtime == runtimeName && r.memory.Memory == memory {
		return nil
	}
	r.memory.Runtime = runtimeName
	r.memory.Memory = memory
	return r.order.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.SetMemory(ctx, tx.ID, runtimeName, memory)
	})
}

// steer gives a waiting message to the agent. It is marked as taken first, so that no crash answers it twice.
func (r *run) steer(ctx context.Context, input store.Input) error {
	steerer, ok := r.agent().(runtime.Steerer)
	if !ok || ctx.Err() != nil || r.spec.Audience.Held() {
		return nil
	}
	text, ok := r.draft.Steer(ctx, input.Message.V)
	if !ok || ctx.Err() != nil {
		// Later offers stay waiting too, to keep their order.
		r.steers = nil
		return nil
	}
	if taken, err := r.takeSteer(ctx, input); !taken || err != nil {
		r.steers = nil
		return err
	}
	if err := steerer.Steer(ctx, runtime.Prompt{Text: text}); err != nil {
		r.steers = nil
		return r.returnSteer(ctx, input)
	}
	r.unread = append(r.unread, input)
	return nil
}

// takeSteer makes a message this turn's, and keeps the repositories that it links to for the next.
// It takes none that has been edited or deleted since it was offered.
func (r *run) takeSteer(ctx context.Context, input store.Input) (taken bool, err error) {
	err = r.order.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		now, err := tx.GetInput(ctx, tx.ID, input.MessageID)
		taken = !now.IsDeleted() && now.Message.V.SameContent(input.Message.V)
		if err != nil || !taken {
			return err
		}
		if err := tx.SetInput(ctx, input.ID, store.InputTaken, r.spec.ID); err != nil {
			return err
		}
		return repolist.AskForLinked(ctx, tx, r.spec.Agent, r.spec.ID, input.Message.V.Text)
	})
	return taken, err
}

func (r *run) returnSteer(ctx context.Context, input store.Input) error {
	return r.order.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.SetInput(ctx, input.ID, store.InputWaiting, "")
	})
}

// markSteerRead logs the oldest steer at the point where the agent read it.
func (r *run) markSteerRead(ctx context.Context) error {
	if len(r.unread) == 0 {
		return nil
	}
	read := r.unread[0]
	r.unread = r.unread[1:]
	if read.Kind == store.InputEdit {
		return r.logEdit(ctx, read.Message.V)
	}
	return r.journal.Append(ctx, messageEvent(read.Message.V))
}
