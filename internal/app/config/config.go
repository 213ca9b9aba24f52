// Package config reads and checks Parley's one configuration file.
package config

import (
	"net/url"
	"slices"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/money"
	"parley/internal/domain/policy"
	"parley/internal/domain/route"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/model"
	"parley/internal/people/account"
	"parley/internal/people/usage"
	"parley/internal/workspace/sandbox"
)

// Config is a checked configuration with its defaults filled in, its secrets resolved and its paths absolute.
type Config struct {
	// Files are the files that the configuration was read from. No agent may read them.
	Files []string
	// Path is where the main file is, or would be. Blank is true if that file is missing or empty.
	Path  string
	Blank bool

	Listen string
	// NodeAddress is empty unless the owner says where the other nodes reach this one.
	NodeAddress string
	PublicURL   string
	DataDir     string
	// PreviewDomain is empty while previews are under localhost.
	PreviewDomain string
	// Database is a PostgreSQL URL, or empty for SQLite in DataDir.
	Database  string
	Snapshots Snapshots
	// MaxRunning is 0 to follow the machine's memory, and ForgetAfter 0 for never.
	MaxRunning  int
	ForgetAfter time.Duration
	AILabel     string
	Lease       time.Duration
	Drain       time.Duration
	Sandbox     Sandbox
	Cluster     Cluster
	// SecretKey is 32 bytes in base64, or empty for the data folder's own.
	SecretKey string
	// Wake has no listener without a token.
	Wake struct{ Listen, Token string }
	// OIDC has no Issuer unless it is set up.
	OIDC    account.OIDC
	Users   []account.Account
	Prices  usage.Prices
	Servers []connector.Server
	// Policy and Escalate hold for every agent.
	Policy   policy.Rules
	Escalate []policy.Escalation
	// Providers has the vendors' own, with or without a key, and those that the file names.
	Providers map[model.Provider]Provider
	// Runtimes has an entry for each runtime that Parley knows, and for each that the file adds.
	Runtimes map[string]Runtime
	// Agents are in the file's order. With none, the server offers one per runtime that it finds.
	Agents []agent.Agent

	// hidden holds the secrets among the servers' settings and the providers' headers.
	hidden []string
	// allowed holds those whom the agents' `allow` names.
	allowed []allowEntry
}

// Sandbox names a way of confining agents. The empty one takes the first that works.
type Sandbox string

// The sandboxes.
const (
	Bubblewrap Sandbox = "bubblewrap"
	Landlock   Sandbox = "landlock"
	Kubernetes Sandbox = "kubernetes"
	NoSandbox  Sandbox = "none"
)

// DefaultAgent is an agent with nothing set, which is named after its runtime.
func (c *Config) DefaultAgent(runtime string) agent.Agent {
	return agent.Agent{
		ID:       chat.AgentID(runtime),
		Handle:   runtime,
		Runtime:  runtime,
		Provider: c.Runtimes[runtime].Provider,
		Efforts:  c.Runtimes[runtime].Efforts,
		Policy:   c.Policy,
		Escalate: c.Escalate,
		MaxSteps: 500,
		Budget:   usage.Caps{Session: money.Dollars(25), Day: money.Dollars(200)},
		Allow:    route.Allow{Members: true},
		Bots:     route.Bots{PerHour: route.DefaultBotRate},
		Follow:   route.FollowOwn,
		WarmFor:  10 * time.Minute,
		SpareFor: time.Hour,
		Limits:   sandbox.DefaultLimits,
	}
}

// Keep takes from a running server's configuration the keys that only a start can change.
// It lists the keys that differed.
func (c *Config) Keep(running *Config) (keys []string) {
	keep(&keys, "listen", &c.Listen, running.Listen)
	keep(&keys, "node_address", &c.NodeAddress, running.NodeAddress)
	keep(&keys, "public_url", &c.PublicURL, running.PublicURL)
	keep(&keys, "preview_domain", &c.PreviewDomain, running.PreviewDomain)
	keep(&keys, "data_dir", &c.DataDir, running.DataDir)
	keep(&keys, "database", &c.Database, running.Database)
	keep(&keys, "snapshots", &c.Snapshots, running.Snapshots)
	keep(&keys, "secret_key", &c.SecretKey, running.SecretKey)
	keep(&keys, "lease", &c.Lease, running.Lease)
	keep(&keys, "sandbox", &c.Sandbox, running.Sandbox)
	keep(&keys, "kubernetes", &c.Cluster, running.Cluster)
	keep(&keys, "oidc", &c.OIDC, running.OIDC)
	keep(&keys, "wake", &c.Wake, running.Wake)
	return keys
}

func keep[T comparable](differed *[]string, key string, value *T, running T) {
	if *value != running {
		*value = running
		*differed = append(*differed, key)
	}
}

// HasPersonalLogins reports whether any agent has each speaker's own login pay.
func (c *Config) HasPersonalLogins() bool {
	return slices.ContainsFunc(c.Agents, func(a agent.Agent) bool { return a.PerPerson })
}

// HasPersonalServers reports whether people connect their own accounts to any MCP server.
func (c *Config) HasPersonalServers() bool {
	return slices.ContainsFunc(c.Servers, func(s connector.Server) bool { return s.Personal != "" })
}

// Secrets lists the values that must never be shown.
func (c *Config) Secrets() (all []string) {
	if database, err := url.Parse(c.Database); err == nil {
		password, _ := database.User.Password()
		all = append(all, password, database.Query().Get("password"))
	}
	all = append(all, c.SecretKey, c.OIDC.ClientSecret, c.Wake.Token, c.Snapshots.SecretKey, c.Snapshots.SessionToken)
	all = append(all, c.hidden...)
	for _, s := range c.Servers {
		all = append(all, s.Token, s.ClientSecret)
	}
	for _, login := range c.Providers {
		all = append(all, login.APIKey, login.Bearer)
	}
	for _, a := range c.Agents {
		for _, r := range slices.Concat(a.Repos, a.RepoPatterns) {
			all = append(all, r.Token)
		}
		for _, credential := range a.Credentials {
			all = append(all, credential.Secrets()...)
		}
		for _, app := range a.Apps {
			all = append(all, app.Secrets()...)
		}
		all = append(all, secretParts(a.Secrets)...)
	}
	return all
}
