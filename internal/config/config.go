// Package config reads and checks Parley's one configuration file.
package config

import "time"

// Config is a checked configuration with its defaults filled in, its secrets resolved and its paths absolute.
type Config struct {
	Listen    string
	PublicURL string
	DataDir   string
	// Database is a PostgreSQL URL, or empty for SQLite in DataDir.
	Database string
	AILabel  string
	Drain    time.Duration
	// Unconfined is set by `sandbox: none`.
	Unconfined bool
	// Providers has an entry for every provider, with or without a key.
	Providers map[string]Provider
	// Runtimes has an entry for each runtime that the file names.
	Runtimes map[string]Runtime
	// Agents are in the file's order. With none, the server offers one per runtime that it finds.
	Agents []Agent
}

// Provider is a model API and the shared login for it.
type Provider struct {
	APIKey  string
	BaseURL string
}

// Runtime says where an agent program is.
type Runtime struct {
	Path string
}

// Agent is a named configuration over a runtime.
type Agent struct {
	ID           string
	Handle       string
	Runtime      string
	Model        string
	Instructions string
	Allow        Allow
	// Contact is whom a refused person should ask.
	Contact string
	Follow  string
	// OnMessage is empty for each surface's own default.
	OnMessage string
	WarmFor   time.Duration
	Network   []string
	Mounts    []string
	Slack     *Slack
}

// Allow says whom an agent serves.
type Allow struct {
	// Group is members, linked or everyone. It is empty when People is the list.
	Group string
	// People are ids on a surface, or names under `users`.
	People []string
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
}
