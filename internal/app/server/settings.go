package server

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"

	"parley/internal/agent"
	"parley/internal/app/config"
	"parley/internal/domain/chat"
	"parley/internal/gateway/model"
	"parley/internal/people/login"
	"parley/internal/runtime"
	"parley/internal/runtime/claude"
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
		MaxRunning:  cmp.Or(cfg.MaxRunning, defaultSlots(cfg)),
		ForgetAfter: cfg.ForgetAfter,
	}, nil
}

func defaultSlots(cfg *config.Config) int {
	if cfg.Sandbox == config.Kubernetes {
		return podSlots
	}
	return capacity.DefaultSlots()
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
		a.NoLogin = noLogin(a)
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

func noLogin(a agent.Agent) string {
	var inEnvironment string
	if variable := config.KeyVariable(a.Provider); variable != "" {
		inEnvironment = fmt.Sprintf(" set %s and start the server again,", variable)
	}
	const say = "%s has no API key: add one in the console,%s or set providers.%s.api_key in the configuration."
	return fmt.Sprintf(say, a.Handle, inEnvironment, a.Provider)
}

// vendors names a vendor's own provider after its runtime, and any other as the owner has.
func vendors(cfg *config.Config) (all []login.Vendor) {
	rest := maps.Clone(cfg.Providers)
	for _, program := range Programs {
		if !program.Optional {
			provider := config.ProviderOf(program.Name)
			all = append(all, vendor(program.Name, rest[provider]))
			delete(rest, provider)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		named := vendor(string(name), rest[name])
		named.ElectionModel = cmp.Or(named.ElectionModel, knownModel(cfg, name))
		all = append(all, named)
	}
	for _, s := range cfg.Servers {
		if s.Personal != "" {
			all = append(all, login.ConnectionTo(s))
		}
	}
	return all
}

// knownModel gives an agent's model for a provider that has only the models which its owner has set up. It is "" for a
// provider that has the vendor's cheapest.
func knownModel(cfg *config.Config, name model.Provider) string {
	p := cfg.Providers[name]
	if p.Kind != model.KindAzure && p.Kind != model.KindFoundry && p.Kind != model.KindChat {
		return ""
	}
	for _, a := range cfg.Agents {
		// Claude Code takes short names such as opus, which no API does.
		isShort := a.Runtime == claude.Name && !strings.Contains(a.Model, "-")
		if a.Model != "" && !isShort && slices.Contains(a.Providers(), name) {
			return a.Model
		}
	}
	return ""
}

func vendor(name string, p config.Provider) login.Vendor {
	return login.Vendor{
		Settings: p.Settings, Name: name, Keyless: p.Keyless,
		Plans: p.Plans, PlanURL: p.PlanURL, ElectionModel: p.ElectionModel,
	}
}
