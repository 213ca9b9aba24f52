// Package agent holds agents' settings in the form that the core uses them.
package agent

import (
	"time"

	"parley/internal/chat"
	"parley/internal/gateway/model"
	"parley/internal/route"
)

// Agent is a named configuration over a runtime.
type Agent struct {
	ID chat.AgentID
	// Handle is the name that people see.
	Handle       string
	Runtime      string
	Model        string
	Instructions string

	// Login pays for its turns. When it has no key, NoLogin tells people how to add one.
	Login   model.Login
	NoLogin string

	Allow route.Allow
	// Contact is whom a refused person should ask.
	Contact   string
	Follow    route.Follow
	OnMessage route.OnMessage

	WarmFor time.Duration
	Network []string
	Mounts  []string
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
