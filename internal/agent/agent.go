// Package agent holds agents' settings, as the configuration gives them and the core uses them.
package agent

import (
	"slices"
	"time"

	"parley/internal/agent/skill"
	"parley/internal/domain/chat"
	"parley/internal/domain/form"
	"parley/internal/domain/policy"
	"parley/internal/domain/recipe"
	"parley/internal/domain/route"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/egress"
	"parley/internal/gateway/git"
	"parley/internal/gateway/model"
	"parley/internal/people/usage"
	"parley/internal/surface"
	"parley/internal/workspace/sandbox"
)

// Agent is a named configuration over a runtime.
type Agent struct {
	ID chat.AgentID
	// Handle is the name that people see.
	Handle string
	// Description says what the agent is for, to people and to an election.
	Description  string
	Runtime      string
	Model        string
	Instructions string

	// Effort is empty for the runtime's default, and else one of Efforts, the levels that the runtime has.
	Effort    string
	Efforts   []string
	WebSearch bool
	Cache     Cache

	Skills []skill.Skill
	// SkillsDir is where Skills are installed on the host.
	SkillsDir string

	// Provider is tried first, and Fallbacks then in their order.
	Provider  model.Provider
	Fallbacks []model.Provider
	// PerPerson has each speaker's own login pay. Otherwise the shared login pays, and NoLogin says how to add one.
	PerPerson bool
	NoLogin   string
	// MaxSteps is the most model calls in one turn.
	MaxSteps int
	Budget   usage.Caps

	// Apps are the surfaces that the agent is on, besides the rooms.
	Apps []App

	Allow route.Allow
	Bots  route.Bots
	// Contact is whom a refused person should ask.
	Contact   string
	Follow    route.Follow
	OnMessage route.OnMessage

	// Disabled is true if the agent starts no more turns.
	Disabled bool
	// OneShot is true if the agent's conversations take no follow-up.
	OneShot bool
	// LeavesPulls is true if what happens to the agent's pull requests starts no turn.
	LeavesPulls bool

	Reactions []Reaction
	Schedules []Schedule

	Servers    []connector.Server
	Policy     policy.Rules
	Escalate   []policy.Escalation
	HoldAlways bool
	// Output is nil unless answers must be JSON that fits a schema.
	Output *form.Schema

	// Repos are in every new thread.
	Repos []git.Repo
	// RepoPatterns have a * in their URLs. A repository that one of them matches is checked out when it is asked for.
	RepoPatterns []git.Repo

	// RepoHooks lets the hooks in the repositories' own settings run.
	RepoHooks bool

	// SecretsWithOutsiders gives Secrets and Credentials to threads that outsiders can read, too.
	SecretsWithOutsiders bool

	// PushWorkflows lets the agent ask an operator for a push that changes workflow files.
	PushWorkflows bool

	// Recipe is the owner's. Each repository may add its own.
	Recipe recipe.Recipe
	// NoPrebuild is true if each thread checks out and sets up for itself.
	NoPrebuild bool
	// Secrets are variables that the agent can read, and that are masked everywhere else.
	Secrets map[string]string
	// Credentials are added to requests by the gateway.
	Credentials []egress.Credential

	Limits sandbox.Limits
	// SpareFor is how long a spare waits for a new thread.
	SpareFor time.Duration
	WarmFor  time.Duration
	Network  []string
	Mounts   []string
}

// App is an agent's presence on a surface, as it is configured. Setup holds the app's secrets.
type App struct {
	On chat.Surface
	surface.Setup
	// Watch holds channel ids, and names that begin with "#".
	Watch []string
}

// Providers lists the agent's provider and then its fallbacks.
func (a Agent) Providers() []model.Provider {
	return append([]model.Provider{a.Provider}, a.Fallbacks...)
}

// Skill finds one of the agent's skills.
func (a Agent) Skill(name string) (skill.Skill, bool) {
	i := slices.IndexFunc(a.Skills, func(s skill.Skill) bool { return s.Name == name })
	if i < 0 {
		return skill.Skill{}, false
	}
	return a.Skills[i], true
}

// Set holds every configured agent.
type Set map[chat.AgentID]Agent

// Named finds an agent by its handle, else by its id.
func (s Set) Named(name string) (Agent, bool) {
	for _, a := range s {
		if a.Handle == name {
			return a, true
		}
	}
	a, ok := s[chat.AgentID(name)]
	return a, ok
}

// Handle returns the name of an agent, also of one that is no longer configured.
func (s Set) Handle(id chat.AgentID) string {
	if a, ok := s[id]; ok {
		return a.Handle
	}
	return string(id)
}

// Repo finds one of the agent's repositories.
func (a Agent) Repo(url string) (git.Repo, bool) {
	i := slices.IndexFunc(a.Repos, func(r git.Repo) bool { return r.URL == url })
	if i < 0 {
		return git.Repo{}, false
	}
	return a.Repos[i], true
}

// Unavailable says why the agent starts no turn, or is "" if it does. It works on the zero Agent too.
func (a Agent) Unavailable() string {
	switch {
	case a.ID == "":
		return "This agent is no longer configured."
	case a.Disabled:
		return a.Handle + " is switched off. Its owner can switch it on again."
	}
	return ""
}
