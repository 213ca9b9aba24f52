package turn

import (
	"context"

	"parley/internal/event"
	"parley/internal/login"
	"parley/internal/prompt"
	"parley/internal/runtime"
	"parley/internal/sandbox"
	"parley/internal/store"
	"parley/internal/worker"
)

const sayReseeded = "The agent's memory could not be reopened, so it carries on from this conversation's transcript."

// launch is what a worker is started for. When the payer changes, every process of the one before ends first.
type launch struct{ payer, model string }

// launch replaces the worker with a new one, on the conversation's memory if its runtime wrote that.
func (t *turn) launch(ctx context.Context, wanted launch) (err error) {
	t.dismiss()
	spec := worker.Spec{Conversation: t.row.ID, Agent: t.agent, Model: wanted.model, Instructions: func(in sandbox.Folders) string {
		return prompt.Instructions(t.agent.Handle, t.row.Surface, t.agent.Instructions, t.agent.Skills, in.Skills)
	}}
	if t.payer.Kind == login.Plan {
		spec.Plan = &worker.Plan{URL: t.payer.PlanURL}
		if spec.Plan.Login, spec.Plan.Release, err = t.Logins.Hold(ctx, t.payer); err != nil {
			return err
		}
	}
	if wanted.model != t.launchedFor.model {
		t.contextSize = 0
	}
	if t.row.Runtime == t.agent.Runtime {
		spec.Memory = t.row.Memory
	}
	if t.worker, err = t.Launcher.Launch(ctx, spec); err == nil {
		t.remembers, t.launchedFor = t.worker.Resumed, wanted
	}
	return err
}

// remember stores where the runtime keeps the conversation.
func (t *turn) remember(ctx context.Context, memory string) error {
	t.remembers = true
	if t.row.Runtime == t.agent.Runtime && t.row.Memory == memory {
		return nil
	}
	t.row.Runtime, t.row.Memory = t.agent.Runtime, memory
	return t.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.SetMemory(ctx, t.row.ID, t.agent.Runtime, memory)
	})
}

// compose writes the turn's prompt: what the agent does not have of the past, then the messages.
func (t *turn) compose(ctx context.Context, cold bool) (runtime.Prompt, error) {
	var p prompt.Builder
	var err error
	if t.remembers {
		err = t.recap(ctx, &p)
	} else {
		err = t.reseed(ctx, &p)
	}
	if err == nil {
		err = t.addContext(ctx, &p, cold)
	}
	if err != nil {
		return runtime.Prompt{}, err
	}
	for _, in := range t.inputs {
		if s, ok := t.agent.Skill(in.Detail); ok {
			p.Skill(s, t.worker.Box.Inside().Skills)
		}
		p.Message(in.Message.V)
	}
	images, err := t.addFiles(ctx, &p)
	return runtime.Prompt{Text: p.String(), Images: images}, err
}

// maxRecap bounds how many turns in a row are recalled that never reached the model.
const maxRecap = 20

// recap tells the agent of the turns that were cut off since it last finished one, or last heard of such.
func (t *turn) recap(ctx context.Context, p *prompt.Builder) error {
	last, err := t.Store.LastTurns(ctx, t.row.ID, 1+maxRecap)
	if err != nil {
		return err
	}
	from := t.firstSeq
	for _, earlier := range last[1:] {
		if earlier.Ending == event.Answered || earlier.FirstSeq <= t.row.FreshSeq {
			break
		}
		if from = earlier.FirstSeq; earlier.ReachedModel {
			break
		}
	}
	if from == t.firstSeq {
		return nil
	}
	return t.eachTurn(ctx, from, func(s *event.Summary) { p.CutOff(s, t.interrupts) })
}

// reseed gives a fresh memory the stored transcript, and says so if there was a memory before.
func (t *turn) reseed(ctx context.Context, p *prompt.Builder) error {
	var transcript prompt.Transcript
	if err := t.eachTurn(ctx, t.row.FreshSeq+1, transcript.Add); err != nil {
		return err
	}
	p.Transcript(transcript)
	if t.row.Memory == "" {
		return nil
	}
	return t.journal.append(ctx, event.Notice{Text: sayReseeded})
}

// eachTurn folds the finished turns from the given event on, except those that were run again.
func (t *turn) eachTurn(ctx context.Context, from int64, f func(*event.Summary)) error {
	var sum event.Summary
	for e, err := range t.Store.Events(ctx, t.row.ID, from-1) {
		if err != nil || e.Seq >= t.firstSeq {
			return err
		}
		if e.Turn == "" {
			continue
		}
		if _, starts := e.Body.(event.TurnStarted); starts {
			sum = event.Summary{}
		}
		sum.Add(e)
		if end, ends := e.Body.(event.TurnEnded); ends && end.Ending != event.Retried {
			f(&sum)
		}
	}
	return nil
}
