package session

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
func (p *Program) spareLike(plan environment.Plan, spec worker.Spec, from prepare.Start) *workspace.Spare {
	agent, on := p.Spec.Agent, p.Spec.Conversation.Surface
	personal := p.Payer().Personal() || p.Spec.Connections() != ""
	oneShot := followup.OneShot(p.Spec.Conversation, agent)
	if agent.SpareFor == 0 || personal || oneShot || p.Memory.row.Memory != "" || !from.CanHaveSpare() {
		return nil
	}
	if p.Project.RunsHooks() {
		// A hook for the session's start would run before the tree is the thread's.
		return nil
	}
	kind := []string{string(agent.ID), string(on), p.Payer().ID, fmt.Sprint(p.model(), plan.Outsiders, plan.Fork)}
	for _, tool := range p.Tools.Permitted(nil) {
		kind = append(kind, tool.FullName())
	}
	for _, server := range p.Spec.Servers {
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
		Tools:        p.Tools.Permitted,
		Model:        p.model(),
		Project:      p.Project.ForProgram(),
		Instructions: func(skillsDir string) string { return prompt.Instructions(agent, on, skillsDir) },
		Stale:        p.Reconfigured,
	}
}
