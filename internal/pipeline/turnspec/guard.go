package turnspec

import (
	"context"
	"slices"
	"sync"

	"parley/internal/domain/cmdline"
	"parley/internal/domain/policy"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/git"
	"parley/internal/people/login"
	"parley/internal/people/usage"
	"parley/internal/surface"
)

// Guard holds a running turn to what the owner or the payer has changed since its spec was made. A turn keeps its
// configuration, except for the rules here. Two more tighten at once elsewhere: the conversation checks `allow` for
// each message, and the worker's proxy checks `network` for each connection.
type Guard struct {
	resolver *Resolver
	spec     Spec

	// mu guards repos, which begin as the spec's.
	mu    sync.Mutex
	repos []git.Repo
	// public holds the addresses that a forge has called public during the turn.
	public sync.Map
}

// Guard returns the guard of a spec. Its methods may be called concurrently.
func (r *Resolver) Guard(spec Spec) *Guard {
	return &Guard{resolver: r, spec: spec, repos: slices.Clone(spec.Agent.Repos)}
}

// Rule is the stricter of the turn's own policy and the one that is configured now. usual holds where no rule matches.
func (g *Guard) Rule(tool string, usual policy.Action) policy.Rule {
	return g.stricter(func(rules policy.Rules) policy.Rule { return rules.Decide(tool, usual) })
}

// RuleForLine is Rule for a command line of the shell.
func (g *Guard) RuleForLine(line cmdline.Line) policy.Rule {
	return g.stricter(func(rules policy.Rules) policy.Rule { return rules.DecideLine(line) })
}

func (g *Guard) stricter(decide func(policy.Rules) policy.Rule) policy.Rule {
	rule := decide(g.spec.Agent.Policy)
	if latest, configured := g.resolver.Agents.Get()[g.spec.Agent.ID]; configured {
		return decide(latest.Policy).And(rule)
	}
	return rule
}

// Caps are the budgets' caps as they are configured now.
func (g *Guard) Caps() usage.Caps {
	if latest, configured := g.resolver.Agents.Get()[g.spec.Agent.ID]; configured {
		return latest.Budget
	}
	return g.spec.Agent.Budget
}

// HasServer reports whether the agent still has an MCP server.
func (g *Guard) HasServer(name string) bool {
	servers := g.resolver.Agents.Get()[g.spec.Agent.ID].Servers
	return slices.ContainsFunc(servers, func(s connector.Server) bool { return s.Name == name })
}

// Forge finds the app that the agent now has on a repository's host.
func (g *Guard) Forge(url string) (surface.Forge, bool) {
	return g.resolver.Apps.Get().Forge(g.spec.Agent.ID, url)
}

// ForgeApp is Forge, with the app's id and surface.
func (g *Guard) ForgeApp(url string) (surface.ForgeApp, bool) {
	return g.resolver.Apps.Get().ForgeApp(g.spec.Agent.ID, url)
}

// PayerGone reports whether the person who pays for the turn has disconnected that login.
func (g *Guard) PayerGone(ctx context.Context, payer login.Payer) bool {
	if !payer.Personal() {
		return false
	}
	gone, err := g.resolver.Logins.Disconnected(ctx, g.resolver.Store, g.spec.Speaker(), payer)
	return gone && err == nil
}
