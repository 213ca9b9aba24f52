package turn

import (
	"context"

	"parley/internal/domain/event"
	"parley/internal/domain/output"
	"parley/internal/pipeline/prompt"
	"parley/internal/runtime"
)

// maxRepairs is how often an agent is asked again for an answer that fits its schema.
const maxRepairs = 2

// converse gives the agent a prompt, follows it, and holds its answer to the `output` schema, since no runtime does.
func (t *turn) converse(ctx context.Context, p runtime.Prompt) (ending, error) {
	for repairs := 0; ; repairs++ {
		before := t.journal.Passages()
		if err := t.worker.Session.Prompt(ctx, p); err != nil {
			t.dismiss()
			return unlessCut(ctx, t.failure(runtime.Exited), err)
		}
		how, err := t.follow(ctx)
		if how != endAnswered || t.agent.Output == nil {
			return how, err
		}
		result, misfit := output.Read(t.journal.Answer(), t.agent.Output)
		if misfit != nil && repairs < maxRepairs && ctx.Err() == nil {
			t.journal.Retract(min(t.journal.Passages()-before, 1))
			p = runtime.Prompt{Text: prompt.Repair(misfit)}
			continue
		}
		if result.Value != nil {
			// A card undoes JSON's escapes, behind which the text may have held a secret.
			result.Value = []byte(t.masker.MaskJSON(result.Value))
			t.journal.Queue(result)
		}
		if misfit == nil {
			return endAnswered, nil
		}
		t.journal.Queue(event.Notice{Text: "What does not fit: " + misfit.Error() + "."})
		return unlessCut(ctx, endMisfit, nil)
	}
}
