package config

import (
	"slices"

	"parley/internal/agent"
	"parley/internal/gateway/model"
)

// optionKeys are the keys for how the agent's model is called. They depend on its runtime and its providers.
func (c *Config) optionKeys(a *agent.Agent) keys {
	runtime := c.Runtimes[a.Runtime]
	return keys{
		"effort": func(v value) {
			if len(runtime.Efforts) == 0 {
				v.fail("Parley cannot set the effort of %s; remove this", a.Runtime)
				return
			}
			a.Effort = oneOf(runtime.Efforts...)(v)
		},
		"cache": func(v value) {
			a.Cache = oneOf(agent.FiveMinutes, agent.OneHour)(v)
			if !runtime.ChoosesCache {
				v.fail("%s cannot choose how long its cache lasts; remove this", a.Runtime)
			}
		},
		"web_search": func(v value) {
			a.WebSearch = v.flag()
			switch {
			case !a.WebSearch:
			case !runtime.Searches:
				v.fail("Parley cannot switch on a web search in %s; remove this", a.Runtime)
			case !slices.ContainsFunc(a.Providers(), c.searches):
				v.fail("%s cannot search the web; only the kinds anthropic, vertex, foundry and openai can",
					listed(a.Providers()))
			}
		},
	}
}

func (c *Config) searches(name model.Provider) bool { return c.Providers[name].Kind.Searches() }

// readOptions runs once an agent's runtime and providers are known.
func (c *Config) readOptions(v value, a *agent.Agent) {
	runtime, known := c.Runtimes[a.Runtime]
	if !known {
		return
	}
	a.Efforts = runtime.Efforts
	options := c.optionKeys(a)
	for _, m := range v.members() {
		if read := options[m.name]; read != nil && !m.empty() {
			read(m)
		}
	}
}
