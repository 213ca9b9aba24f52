// Package config reads and checks Parley's one configuration file.
package config

import (
	"net/url"
	"time"

	"parley/internal/account"
	"parley/internal/gateway/model"
	"parley/internal/route"
	"parley/internal/skill"
	"parley/internal/usage"
)

// Config is a checked configuration with its defaults filled in, its secrets resolved and its paths absolute.
type Config struct {
	// Files are those that it was read from. No agent may read them.
	Files []string

	Listen    string
	PublicURL string
	DataDir   string
	// Database is a PostgreSQL URL, or empty for SQLite in DataDir.
	Database string
	AILabel  string
	Drain    time.Duration
	// Unconfined is set by `sandbox: none`.
	Unconfined bool
	// SecretKey is 32 bytes in base64, or empty for the data folder's own.
	SecretKey string
	// Wake has no listener without a token.
	Wake   struct{ Listen, Token string }
	Users  []account.Account
	Prices usage.Prices
	// Providers has an entry for each, with or without a key.
	Providers map[model.Provider]Provider
	// Programs holds the path of each runtime that the file names.
	Programs map[string]string
	// Agents are in the file's order. With none, the server offers one per runtime that it finds.
	Agents []Agent
}

// Provider is a model API with its shared login.
type Provider struct {
	model.Login
	Plans bool
	// PlanURL is BaseURL if that is not the vendor's.
	PlanURL string
}

// Agent is a named configuration over a runtime.
type Agent struct {
	ID           string
	Handle       string
	Runtime      string
	Model        string
	Instructions string
	Skills       []skill.Skill
	PerPerson    bool
	MaxSteps     int
	Budget       usage.Budget
	Allow        route.Allow
	// Contact is whom a refused person should ask.
	Contact string
	Follow  route.Follow
	// OnMessage is empty for each surface's own default.
	OnMessage route.OnMessage
	WarmFor   time.Duration
	Network   []string
	Mounts    []string
	Slack     *Slack
}

// Slack is an agent's own Slack app. It has an AppToken for Socket Mode or a SigningSecret for the Events API.
type Slack struct {
	BotToken      string
	AppToken      string
	SigningSecret string
	// APIURL ends in a slash.
	APIURL string
	// Watch holds channel ids, and names that begin with "#".
	Watch      []string
	StopButton bool
	// Command is the slash command, or empty.
	Command string
}

// ProviderOf says whose API each runtime speaks.
var ProviderOf = map[string]model.Provider{"claude": model.Anthropic, "codex": model.OpenAI}

// DefaultAgent is an agent with nothing set but its runtime.
func DefaultAgent(id, runtime string) Agent {
	return Agent{
		MaxSteps: 100, Budget: usage.Budget{Session: usage.Dollars(25), Day: usage.Dollars(200)},
		ID: id, Handle: id, Runtime: runtime, Allow: route.Allow{Members: true}, Follow: route.FollowOwn, WarmFor: 10 * time.Minute,
	}
}

// Secrets lists the values that must never be shown.
func (c *Config) Secrets() (all []string) {
	if database, err := url.Parse(c.Database); err == nil {
		password, _ := database.User.Password()
		all = append(all, password, database.Query().Get("password"))
	}
	all = append(all, c.SecretKey, c.Wake.Token)
	for _, login := range c.Providers {
		all = append(all, login.APIKey)
	}
	for _, a := range c.Agents {
		if s := a.Slack; s != nil {
			all = append(all, s.BotToken, s.AppToken, s.SigningSecret)
		}
	}
	return all
}
