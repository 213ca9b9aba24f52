package resource

import "parley/internal/domain/chat"

// Child is a conversation that works on a task for another.
type Child struct {
	ID    chat.ConversationID `json:"id,omitempty" doc:"Absent if it could not start, or has been erased."`
	Name  string              `json:"name"`
	State string              `json:"state" enum:"waiting,working,done,failed,stopped"`
	Spent float64             `json:"spent" doc:"Its part of its parent's spend, in US dollars."`
	Pulls []Pull              `json:"pulls,omitempty" doc:"The pull requests that it has opened."`
}

// AtWork reports whether the child has not come to the end of its task.
func (c Child) AtWork() bool { return c.State == "waiting" || c.State == "working" }
