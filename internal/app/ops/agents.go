package ops

import (
	"cmp"
	"slices"
	"strings"

	"parley/internal/agent"
)

// ListAgents lists the agents that the caller reaches, by handle. It needs no scope.
func (s *Service) ListAgents(by Caller) Agents {
	all := []Agent{}
	for _, a := range s.Agents.Get() {
		if !by.reaches(a.ID) {
			continue
		}
		all = append(all, Agent{
			ID:          a.ID,
			Handle:      a.Handle,
			Runtime:     a.Runtime,
			Model:       a.Model,
			Description: a.Description,
			Enabled:     !a.Disabled,
			Interactive: !a.OneShot,
		})
	}
	slices.SortFunc(all, func(a, b Agent) int { return cmp.Compare(a.Handle, b.Handle) })
	return Agents{Agents: all}
}

func (s *Service) agent(by Caller, name string) (agent.Agent, error) {
	if a, ok := s.Agents.Get().Named(name); ok && by.reaches(a.ID) {
		return a, nil
	}
	var handles []string
	for _, a := range s.ListAgents(by).Agents {
		handles = append(handles, a.Handle)
	}
	return agent.Agent{}, refuse(NotFound, "no agent is named %q; the server has %s", name,
		cmp.Or(strings.Join(handles, ", "), "none, so run `parley runtimes install` and start it again"))
}
