package journal

import (
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// MessageEvent is how one of a turn's messages stands in the log.
func MessageEvent(m chat.Inbound) event.Message {
	if m.IsFollowUp() {
		// People read what began the turn, and not what the agent was told to do about it.
		return event.Message{ID: m.ID, Sender: m.Author(), Text: m.FollowUp.Say}
	}
	return event.Message{ID: m.ID, Sender: m.Sender, Text: m.Text}
}
