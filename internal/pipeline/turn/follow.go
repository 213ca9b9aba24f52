package turn

import (
	"context"
	"errors"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/runtime"
	"parley/internal/store"
)

const (
	// maxSilence is how long an agent may give no sign of life.
	maxSilence = 20 * time.Minute
	// interruptFor is how long an agent gets to stop by itself before its sandbox is ended.
	interruptFor = 5 * time.Second
	// maxFailure is how much of a runtime's failure goes to the server's log.
	maxFailure = 16 << 10
)

// follow records what the agent does until the turn is over.
func (t *turn) follow(ctx context.Context) (ending, error) {
	silence := time.NewTimer(maxSilence)
	defer silence.Stop()
	for {
		var err error
		select {
		case e, open := <-t.worker.Session.Events():
			if !open {
				t.dismiss()
				return unlessCut(ctx, t.failure(runtime.Exited), errors.New("the agent's output ended"))
			}
			if done, ok := e.(runtime.Done); ok {
				return t.outcome(ctx, done)
			}
			silence.Reset(maxSilence)
			err = t.record(ctx, e)
		case <-t.journal.Due():
			err = t.journal.Flush(ctx)
		case in := <-t.steered:
			err = t.steer(ctx, in)
		case <-t.waits.Ended():
			silence.Reset(maxSilence)
		case <-silence.C:
			if t.waits.None() {
				t.end(endStuck)
			}
		case <-ctx.Done():
			return t.interrupt(ctx)
		}
		if err != nil {
			t.dismiss()
			how, named := errors.AsType[ending](err)
			if !named {
				how = endBroken
			}
			return how, err
		}
	}
}

// interrupt stops the agent, keeping what it says meanwhile. One that will not stop is killed.
func (t *turn) interrupt(ctx context.Context) (ending, error) {
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), interruptFor)
	defer cancel()
	err := t.worker.Session.Interrupt(grace)
	for err == nil {
		select {
		case e, open := <-t.worker.Session.Events():
			if done, ok := e.(runtime.Done); ok {
				return t.outcome(ctx, done)
			}
			if err = errors.New("its output ended"); open {
				err = t.record(ctx, e)
			}
		case <-grace.Done():
			err = grace.Err()
		}
	}
	t.log.Warn("the agent did not stop when asked, so its sandbox is ended", "err", err)
	t.dismiss()
	return unlessCut(ctx, endBroken, err)
}

func (t *turn) outcome(ctx context.Context, done runtime.Done) (ending, error) {
	if done.Leftovers || done.Failure != nil && done.Failure.Cause == runtime.Exited {
		t.dismiss()
	}
	switch {
	case done.Failure != nil && panics.Is(done.Failure.Err):
		return endBroken, done.Failure.Err
	case done.Failure != nil:
		return unlessCut(ctx, t.failure(done.Failure.Cause), t.forLog(done.Failure.Err))
	case done.Interrupted:
		return unlessCut(ctx, t.failure(runtime.Unknown), errors.New("the agent stopped by itself"))
	default:
		// An answer that was finished as it was being cut is still an answer.
		return endAnswered, nil
	}
}

// forLog shortens a failure, which may quote a whole line of the agent's output.
func (t *turn) forLog(err error) error {
	if err == nil || len(err.Error()) <= maxFailure {
		return err
	}
	// A secret that was cut in two could not be masked afterwards.
	return errors.New(chat.Clip(t.journal.Masker().Mask(err.Error()), maxFailure))
}

func (t *turn) record(ctx context.Context, e runtime.Event) error {
	if err := t.journal.Count(e); errors.Is(err, journal.ErrTooMuchText) {
		return because(failed("The agent wrote more than 16 MiB in one turn, so the turn was ended."), err)
	} else if err != nil {
		return because(failed("The agent made more than 10,000 tool calls in one turn, so the turn was ended."), err)
	}
	switch e := e.(type) {
	case runtime.Remembered:
		return t.remember(ctx, e.Memory)
	case runtime.Steered:
		if len(t.unread) > 0 {
			read := t.unread[0]
			t.unread = t.unread[1:]
			return t.journal.Append(ctx, messageEvent(read.Message.V))
		}
	case runtime.Wants:
		t.permit(e)
	case runtime.Asks:
		t.relay(e)
	case runtime.ContextSize:
		t.contextSize = int64(e)
	case runtime.Called, runtime.Allowed, runtime.ToolEnded:
		t.meter.Observe(ctx, e)
	}
	return t.journal.Add(ctx, e)
}

// steer gives a waiting message to the agent. It is marked as taken first, so that no crash answers it twice.
func (t *turn) steer(ctx context.Context, in store.Input) error {
	steerer, ok := t.worker.Session.(runtime.Steerer)
	if !ok || ctx.Err() != nil || t.audience.Held() {
		return nil
	}
	err := t.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.SetInput(ctx, in.ID, store.InputTaken, t.id)
	})
	if err != nil {
		return err
	}
	var p prompt.Builder
	p.Message(in.Message.V)
	if err := steerer.Steer(ctx, runtime.Prompt{Text: p.String()}); err != nil {
		// Later offers stay waiting too, to keep their order.
		t.steered = nil
		return t.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
			return tx.SetInput(ctx, in.ID, store.InputWaiting, "")
		})
	}
	t.unread = append(t.unread, in)
	return nil
}
