package turn

import (
	"context"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
	"parley/internal/domain/output"
	"parley/internal/pipeline/prompt"
	"parley/internal/runtime"
)

// maxRepairs is how often an agent is asked again for an answer that fits its schema.
const maxRepairs = 2

// converse gives the agent a prompt and follows it. It holds the answer to the `output` schema, since no runtime does.
func (r *run) converse(ctx context.Context, p runtime.Prompt) outcome {
	for repairs := 0; ; repairs++ {
		passagesBefore := r.journal.Passages()
		if err := r.agent().Prompt(ctx, p); err != nil {
			r.session.Stop(ctx)
			return r.agentFailed(ctx, fault.Exited, err)
		}
		result := r.follow(ctx)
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
