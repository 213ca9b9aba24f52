package resource

import "parley/internal/domain/chat"

// Agent is a line in the list of agents.
type Agent struct {
	ID          chat.AgentID `json:"id"`
	Handle      string       `json:"handle"`
	Runtime     string       `json:"runtime"`
	Model       string       `json:"model,omitempty"`
	Description string       `json:"description,omitempty"`
	Enabled     bool         `json:"enabled"`
	Interactive bool         `json:"interactive"`
}

// Agents is the list of agents.
type Agents struct {
	Agents []Agent `json:"agents" nullable:"false"`
}
