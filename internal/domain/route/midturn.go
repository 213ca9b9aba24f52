package route

import (
	"time"

	"parley/internal/domain/chat"
)

// OnMessage is what a message does to a running turn.
type OnMessage string

const (
	// Interrupt ends the turn, and the message gets the next.
	Interrupt OnMessage = "interrupt"
	// Steer gives the message to the agent at its next pause.
	Steer OnMessage = "steer"
	// Queue makes the message wait for its own turn.
	Queue OnMessage = "queue"
	// Busy turns the message away.
	Busy OnMessage = "busy"
)

// On fills in the default for a surface with these limits.
func (o OnMessage) On(l chat.Limits) OnMessage {
	switch {
	case o != "":
		return o
	case l.Steers:
		return Steer
	default:
		return Interrupt
	}
}

// Running describes the turn under way.
type Running struct {
	Speaker chat.PersonID
	// AskedAt is when the turn's newest message was sent.
	AskedAt time.Time
	// PerPerson is set when the speaker pays for the turn.
	PerPerson bool
	// Approving is set while the turn waits for an approval, and Held while only its speaker sees the turn.
	Approving, Held bool
}

// MidTurn narrows the agent's setting to what m, addressed for the given reason, does.
func MidTurn(setting OnMessage, m chat.Inbound, why Reason, t Running) OnMessage {
	switch {
	case setting == Busy:
		return Busy
	case why == Command, why == Woken, why == NamedBot:
		return Queue
	case setting == Steer && t.Held, setting == Interrupt && t.Approving:
		return Queue
	case setting == Steer && (t.PerPerson && m.Sender.ID != t.Speaker || len(m.Files) > 0):
		// The sender's login and the message's files belong to a turn of their own.
		return Queue
	case setting != Interrupt:
		return setting
	}
	aside := m.Sender.ID != t.Speaker && t.Speaker != chat.Platform.ID && why != Mentioned
	// A message that was overtaken on its way here is no change of mind.
	overtaken := m.SentAt.Before(t.AskedAt)
	if aside || overtaken {
		return Queue
	}
	return Interrupt
}
