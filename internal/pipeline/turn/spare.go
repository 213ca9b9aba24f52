package turn

import (
	"fmt"

	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/prepare"
	"parley/internal/workspace"
	"parley/internal/workspace/environment"
	"parley/internal/workspace/worker"
)

// spareLike describes a spare for a new thread like this one. It is nil if such a thread has to start its own agent.
func (r *run) spareLike(plan environment.Plan, spec worker.Spec, from prepare.Start) *workspace.Spare {
	agent, on := r.spec.Agent, r.spec.Conversation.Surface
	personal := r.spec.Payer.Personal() || r.spec.Connections() != ""
	oneShot := followup.OneShot(r.spec.Conversation, agent)
	if agent.SpareFor == 0 || personal || oneShot || r.memory.Memory != "" || !from.CanHaveSpare() {
		return nil
	}
	if r.runsHooks() {
		// A hook for the session's start would run before the tree is the thread's.
		return nil
	}
	kind := []string{string(agent.ID), string(on), r.spec.Payer.ID, fmt.Sprint(r.model(), plan.Outsiders, plan.Fork)}
	for _, tool := range r.tools.Permitted(nil) {
		kind = append(kind, tool.FullName())
	}
	for _, server := range r.spec.Servers {
		kind = append(kind, server.Name)
	}
	for _, repo := range agent.Repos {
		kind = append(kind, repo.URL, repo.Dir)
	}
	version := fmt.Sprintf("%q %q %q", from.Base, spec.Root.Base, plan.SandboxKey())
	return &workspace.Spare{
		Key:          workspace.SpareKey{Kind: fmt.Sprintf("%q", kind), Version: version},
		Worker:       spec,
		Base:         from.Base,
		Services:     plan.Recipe.Services,
		Tools:        r.tools.Permitted,
		Model:        r.model(),
		Project:      r.project(),
		Instructions: func(skillsDir string) string { return prompt.Instructions(agent, on, skillsDir) },
		Stale:        r.order.Reconfigured,
	}
}
