package ops

import (
	"cmp"
	"slices"
	"strings"

	"parley/internal/agent"
	"parley/internal/app/resource"
)

// ListAgents lists the agents that the caller reaches, by handle. It needs no scope.
func (s *Service) ListAgents(by Caller) resource.Agents { return listAgents(s.Agents.Get(), by) }

func listAgents(agents agent.Set, by Caller) resource.Agents {
	all := []resource.Agent{}
	for _, a := range agents {
		if !by.reaches(a.ID) {
			continue
		}
		all = append(all, resource.Agent{
			ID:          a.ID,
			Handle:      a.Handle,
			Runtime:     a.Runtime,
			Model:       a.Model,
			Description: a.Description,
			Enabled:     !a.Disabled,
			Interactive: !a.OneShot,
		})
	}
	slices.SortFunc(all, func(a, b resource.Agent) int { return cmp.Compare(a.Handle, b.Handle) })
	return resource.Agents{Agents: all}
}

func agentNamed(agents agent.Set, by Caller, name string) (agent.Agent, error) {
	if a, ok := agents.Named(name); ok && by.reaches(a.ID) {
		return a, nil
	}
	var handles []string
	for _, a := range listAgents(agents, by).Agents {
		handles = append(handles, a.Handle)
	}
	return agent.Agent{}, refuse(NotFound, "no agent is named %q; the server has %s", name,
		cmp.Or(strings.Join(handles, ", "), "none, so run `parley runtimes install` and start it again"))
}
