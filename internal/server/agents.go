package server

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"parley/internal/agent"
	"parley/internal/chat"
	"parley/internal/config"
	"parley/internal/login"
	"parley/internal/runtime"
)

// agents gives each configured agent its login. With none configured there is one for each runtime.
func agents(cfg *config.Config, runtimes map[string]runtime.Runtime, log *slog.Logger) (agent.Set, error) {
	configured := cfg.Agents
	if len(configured) == 0 {
		for _, name := range slices.Sorted(maps.Keys(runtimes)) {
			configured = append(configured, config.DefaultAgent(name, name))
		}
	}
	if len(configured) == 0 {
		log.Warn("no runtime is installed, so there are no agents; run `parley runtimes install` and start again")
	}
	set := agent.Set{}
	for _, a := range configured {
		if runtimes[a.Runtime] == nil {
			return nil, fmt.Errorf("the agent %s needs %s, which is not installed; run `parley runtimes install`", a.ID, a.Runtime)
		}
		shared := cfg.Providers[config.ProviderOf[a.Runtime]]
		noLogin := fmt.Sprintf("%s has no API key: set %s, or providers.%s.api_key in the configuration, and start the server again.",
			a.Handle, config.KeyVariable(shared.Provider), shared.Provider)
		if shared.APIKey == "" && !a.PerPerson {
			log.Warn(noLogin)
		}
		set[chat.AgentID(a.ID)] = agent.Agent{
			ID: chat.AgentID(a.ID), Handle: a.Handle, Runtime: a.Runtime, Model: a.Model, Instructions: a.Instructions,
			Provider: shared.Provider, PerPerson: a.PerPerson, NoLogin: noLogin, MaxSteps: a.MaxSteps, Budget: a.Budget, Skills: a.Skills,
			Allow: a.Allow, Contact: a.Contact, Follow: a.Follow, OnMessage: a.OnMessage,
			WarmFor: a.WarmFor, Network: a.Network, Mounts: a.Mounts,
		}
	}
	return set, nil
}

func vendors(cfg *config.Config) (all []login.Vendor) {
	for _, program := range Programs {
		p := cfg.Providers[config.ProviderOf[program.Name]]
		all = append(all, login.Vendor{Login: p.Login, Name: program.Name, Plans: p.Plans, PlanURL: p.PlanURL})
	}
	return all
}
