package config

import (
	"slices"

	"parley/internal/agent"
	"parley/internal/gateway/egress"
)

// registries is the default `network` of an agent that works on code.
var registries = []string{
	"proxy.golang.org", "sum.golang.org", "registry.npmjs.org", "registry.yarnpkg.com",
	"pypi.org", "files.pythonhosted.org", "index.crates.io", "static.crates.io", "rubygems.org", "index.rubygems.org",
	"repo.maven.apache.org", "repo1.maven.org", "api.nuget.org",
}

// networkKeys are the keys that say which hosts an agent reaches.
func networkKeys(a *agent.Agent) keys {
	return keys{"network": into(&a.Network, value.network)}
}

// finishNetwork runs once all of an agent's keys are read, since the default depends on the others.
func finishNetwork(v value, a *agent.Agent) {
	onForge := slices.ContainsFunc(a.Apps, func(app agent.App) bool { return surfaceOf(app).forge })
	hasCode := onForge || len(a.Repos) > 0 || len(a.RepoPatterns) > 0 || len(a.Recipe.Setup) > 0
	if hasCode && v.member("network").empty() {
		a.Network = registries
	}
}

// network takes the word "registries" for the main package registries.
func (v value) network() (hosts []string) {
	for _, host := range listOf(value.host)(v) {
		if host == "registries" {
			hosts = append(hosts, registries...)
		} else {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func (v value) host() string {
	return v.check(egress.ValidEntry, `is not a host; write it like example.com, "*.example.com" or example.com:8443`)
}
