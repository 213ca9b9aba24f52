package turn

import (
	"fmt"

	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/prompt"
	"parley/internal/workspace"
	"parley/internal/workspace/worker"
)

// spareKey is empty for a turn that needs more than an empty tree and the shared key.
func (t *turn) spareKey(wanted launch) string {
	a := t.agent
	needsMore := len(a.Repos)+len(a.Servers)+len(a.Setup) > 0 || t.payer.Personal() || t.row.Memory != ""
	if a.SpareFor == 0 || needsMore || followup.OneShot(t.row, a) {
		return ""
	}
	key := []string{string(a.ID), string(t.row.Surface), wanted.payer, wanted.model}
	for _, tool := range t.tools.Permitted(nil) {
		key = append(key, tool.FullName())
	}
	return fmt.Sprintf("%q", key)
}

// prepareSpare starts one like this turn's worker.
func (t *turn) prepareSpare() {
	a, on := t.agent, t.row.Surface
	t.workspace.PrepareSpare(workspace.Spare{
		Key: t.spare, Worker: worker.Spec{Agent: a, Agents: t.Agents}, Tools: t.tools.Permitted(nil),
		Model: t.launchedFor.model, Stale: t.reconfigured,
		Instructions: func(skillsDir string) string { return prompt.Instructions(a, on, "", skillsDir) },
	})
}
