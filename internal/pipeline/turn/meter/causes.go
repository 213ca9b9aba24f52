package meter

import "parley/internal/domain/fault"

// Causes are those of the first and the last call that the gateway has seen for a prompt. Other calls may be a
// subagent's or a tool's, but the agent itself makes the first, and the last before an answer.
type Causes struct {
	First, Last fault.Cause
	seen        bool
}

func (c *Causes) add(cause fault.Cause) {
	if !c.seen {
		c.First = cause
	}
	c.seen = true
	c.Last = cause
}

// BeginPrompt forgets the causes of earlier prompts' calls.
func (m *Meter) BeginPrompt() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.causes = Causes{}
}

// Causes is empty on a plan.
func (m *Meter) Causes() Causes {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.causes
}
