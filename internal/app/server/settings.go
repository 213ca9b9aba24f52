package server

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"

	"parley/internal/agent"
	"parley/internal/app/config"
	"parley/internal/domain/chat"
	"parley/internal/people/login"
	"parley/internal/runtime"
	"parley/internal/surface"
	"parley/internal/workspace/capacity"
	"parley/internal/workspace/worker"
)

// wiring makes settings of each configuration in turn.
type wiring struct {
	launcher *worker.Launcher
	log      *slog.Logger
	// opened keeps each app's connection for as long as its settings stay the same.
	opened map[chat.AppID]opened
}

type opened struct {
	surface.Setup
	app surface.Surface
}

func (w *wiring) settings(cfg *config.Config) (Settings, error) {
	runtimes := findRuntimes(cfg)
	agents, err := w.agents(cfg, runtimes)
	if err != nil {
		return Settings{}, err
	}
	return Settings{
		Agents:      agents,
		Runtimes:    runtimes,
		Apps:        w.apps(cfg),
		Users:       cfg.Users,
		Vendors:     vendors(cfg),
		Prices:      cfg.Prices,
		Label:       cfg.AILabel,
		Drain:       cfg.Drain,
		MaxRunning:  cmp.Or(cfg.MaxRunning, capacity.DefaultSlots()),
		ForgetAfter: cfg.ForgetAfter,
	}, nil
}

// configuredAgents returns the file's agents. If the file names none, there is one for each of these runtimes.
func configuredAgents(cfg *config.Config, runtimes map[string]runtime.Runtime) (all []agent.Agent) {
	if len(cfg.Agents) > 0 {
		return cfg.Agents
	}
	for _, name := range slices.Sorted(maps.Keys(runtimes)) {
		all = append(all, cfg.DefaultAgent(name))
	}
	return all
}

func (w *wiring) agents(cfg *config.Config, runtimes map[string]runtime.Runtime) (agent.Set, error) {
	set := agent.Set{}
	for _, a := range configuredAgents(cfg, runtimes) {
		if runtimes[a.Runtime] == nil && !a.Disabled {
			const refusal = "the agent %s needs %s, which is not installed; run `parley runtimes install %[2]s`"
			return nil, fmt.Errorf(refusal, a.ID, a.Runtime)
		}
		a.NoLogin = fmt.Sprintf("%s has no API key: add one in the console, set %s and start the server again, "+
			"or set providers.%s.api_key in the configuration.", a.Handle, config.KeyVariable(a.Provider), a.Provider)
		if cfg.Providers[a.Provider].APIKey == "" && !a.PerPerson {
			w.log.Warn(a.NoLogin)
		}
		if err := w.launcher.Install(&a); err != nil {
			return nil, err
		}
		set[a.ID] = a
	}
	if len(set) == 0 {
		w.log.Warn("no runtime is installed, so there are no agents; run `parley runtimes install` and start again")
	}
	return set, nil
}

func (w *wiring) apps(cfg *config.Config) surface.Apps {
	all, before := surface.Apps{}, w.opened
	w.opened = map[chat.AppID]opened{}
	for _, a := range cfg.Agents {
		for _, app := range a.Apps {
			id := chat.AppID(string(app.On) + "/" + string(a.ID))
			connection := before[id]
			if !reflect.DeepEqual(app.Setup, connection.Setup) {
				env := surface.Env{Transport: w.launcher.Transport, Log: w.log.With("app", id)}
				connection = opened{Setup: app.Setup, app: app.Open(env)}
			}
			w.opened[id] = connection
			all[id] = surface.App{ID: id, Agent: a.ID, On: app.On, Watch: app.Watch, Surface: connection.app}
		}
	}
	return all
}

// vendors names each provider after its maker's own runtime.
func vendors(cfg *config.Config) (all []login.Vendor) {
	for _, program := range Programs {
		if program.Optional {
			continue
		}
		p := cfg.Providers[config.ProviderOf[program.Name]]
		all = append(all, login.Vendor{
			Settings: p.Settings, Name: program.Name, Plans: p.Plans, PlanURL: p.PlanURL, ElectionModel: p.ElectionModel,
		})
	}
	for _, s := range cfg.Servers {
		if s.Personal != "" {
			all = append(all, login.ConnectionTo(s))
		}
	}
	return all
}
