package turn

import (
	"context"
	"errors"
	"fmt"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
	"parley/internal/domain/output"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/runtime"
)

// maxRepairs is how often an agent is asked again for an answer that fits its schema.
const maxRepairs = 2

// converse gives the agent its prompt and follows it. It holds the answer to the `output` schema, since no runtime
// does.
func (r *run) converse(ctx context.Context, draft *compose.Draft) outcome {
	r.draft = draft
	r.grantAgent(ctx)
	defer func() { r.revoke() }()
	p := draft.Prompt()
	for repairs := 0; ; repairs++ {
		passagesBefore := r.journal.Passages()
		result := r.pursueEdited(ctx, p)
		if result.ending != answered || r.spec.Agent.Output == nil {
			return result
		}
		value, problem := output.Read(r.journal.Answer(), r.spec.Agent.Output)
		if problem == nil || repairs == maxRepairs || ctx.Err() != nil {
			return r.acceptOutput(ctx, value, problem)
		}
		r.journal.Retract(min(r.journal.Passages()-passagesBefore, 1))
		p = runtime.Prompt{Text: prompt.Repair(problem)}
	}
}

// pursue gives the agent a prompt, and has it go on after each failure that can be remedied.
func (r *run) pursue(ctx context.Context, p runtime.Prompt) outcome {
	defer r.router.EndWait()
	rescue := r.newRescue(p)
	for {
		result := rescue.watch(func() outcome { return r.ask(ctx, p) })
		if result.ending.Cause == fault.None || ctx.Err() != nil {
			return rescue.end(ctx, result)
		}
		next, err := r.outlast(ctx, result.ending.Cause)
		if errors.Is(err, errNoRemedy) {
			next, err = rescue.treat(ctx, result)
		}
		if errors.Is(err, errNoRemedy) {
			return rescue.end(ctx, result)
		}
		if err != nil {
			// The sandbox may be left without a program.
			r.session.Stop(ctx)
			return rescue.end(ctx, failureUnlessCut(ctx, noStart, err))
		}
		p = next
	}
}

// ask gives the agent one prompt, and follows it.
func (r *run) ask(ctx context.Context, p runtime.Prompt) outcome {
	p.Lasting = r.draft.Lasting()
	r.meter.BeginPrompt()
	passagesBefore := r.journal.Passages()
	if err := r.agent().Prompt(ctx, p); err != nil {
		r.session.Stop(ctx)
		return r.agentFailed(ctx, fault.Exited, err)
	}
	result := r.follow(ctx)
	r.returnUnreadEdits()
	last := r.meter.Causes().Last
	if result.ending != answered || last != fault.Declined && last != fault.Cut {
		return result
	}
	// Some programs pass a refusal or a cut answer off as a whole one.
	if last == fault.Declined {
		r.journal.Retract(min(r.journal.Passages()-passagesBefore, 1))
	}
	return r.agentFailed(ctx, last, fmt.Errorf("the model's last answer was %s", last))
}

// acceptOutput logs an answer's JSON, and fails the turn if that does not fit the schema.
func (r *run) acceptOutput(ctx context.Context, result event.Result, problem error) outcome {
	if result.Value != nil {
		// A card undoes JSON's escapes, behind which the text may have held a secret.
		result.Value = []byte(r.journal.Masker().MaskJSON(result.Value))
		r.journal.Queue(result)
	}
	if problem == nil {
		return outcome{ending: answered}
	}
	r.journal.Queue(event.Notice{Text: "What does not fit: " + problem.Error() + "."})
	return failureUnlessCut(ctx, misfit, nil)
}
