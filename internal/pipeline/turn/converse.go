package turn

import (
	"context"

	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/domain/output"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/turn/grant"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turn/rescue"
	"parley/internal/pipeline/turn/steer"
	"parley/internal/runtime"
)

// maxRepairs is how often an agent is asked again for an answer that fits its schema.
const maxRepairs = 2

// dialogue lasts from the turn's prompt to the agent's last word.
type dialogue struct {
	// output is the schema that the answer must fit, or nil.
	output   *form.Schema
	grants   *grant.Grants
	pursuer  *rescue.Pursuer
	steering *steer.Steering
	journal  *journal.Journal
}

// converse gives the agent its prompt and follows it. It holds the answer to the `output` schema, since no runtime
// does.
func (d *dialogue) converse(ctx context.Context, draft *compose.Draft) ending.Outcome {
	d.grants.ToAgent(ctx)
	defer d.grants.RevokeAgent()
	p := draft.Prompt()
	for repairs := 0; ; repairs++ {
		passagesBefore := d.journal.Passages()
		result := d.pursueEdited(ctx, draft, p)
		if result.Ending != ending.Answered || d.output == nil {
			return result
		}
		value, problem := output.Read(d.journal.Answer(), d.output)
		if problem == nil || repairs == maxRepairs || ctx.Err() != nil {
			return d.acceptOutput(ctx, value, problem)
		}
		d.journal.Retract(min(d.journal.Passages()-passagesBefore, 1))
		p = runtime.Prompt{Text: prompt.Repair(problem)}
	}
}

// pursueEdited pursues a prompt, until the agent has answered its messages as they now read.
func (d *dialogue) pursueEdited(ctx context.Context, draft *compose.Draft, p runtime.Prompt) ending.Outcome {
	for {
		result := d.pursuer.Pursue(ctx, draft, p)
		if result.Ending != ending.Answered || ctx.Err() != nil {
			return result
		}
		again, err := d.steering.AskAgain(ctx, draft)
		if err != nil {
			return ending.FailureUnlessCut(ctx, ending.Broken, err)
		}
		if again == nil {
			return result
		}
		p = *again
	}
}

// acceptOutput logs an answer's JSON, and fails the turn if that does not fit the schema.
func (d *dialogue) acceptOutput(ctx context.Context, result event.Result, problem error) ending.Outcome {
	if result.Value != nil {
		// A card undoes JSON's escapes, behind which the text may have held a secret.
		result.Value = []byte(d.journal.Masker().MaskJSON(result.Value))
		d.journal.Queue(result)
	}
	if problem == nil {
		return ending.Outcome{Ending: ending.Answered}
	}
	d.journal.Queue(event.Notice{Text: "What does not fit: " + problem.Error() + "."})
	return ending.FailureUnlessCut(ctx, ending.Misfit, nil)
}
