package resource

import (
	"time"

	"parley/internal/domain/chat"
)

// Schedule is a task that a person has set to run at fixed times.
type Schedule struct {
	ID       string       `json:"id"`
	Agent    string       `json:"agent"`
	Author   string       `json:"author" doc:"Whom it runs as."`
	Task     string       `json:"task"`
	Cron     string       `json:"cron"`
	Timezone string       `json:"timezone"`
	Surface  chat.Surface `json:"surface"`
	Place    string       `json:"place" doc:"Where its results go."`
	Created  time.Time    `json:"created"`

	Paused string        `json:"paused,omitempty" doc:"Why it is paused, if it is."`
	Next   []time.Time   `json:"next" nullable:"false" doc:"Its next three times, with its zone's offsets."`
	Cost   float64       `json:"cost" doc:"Of all its runs, in US dollars."`
	Runs   []ScheduleRun `json:"runs" nullable:"false" doc:"Newest first. A list of schedules has only the newest."`

	MayManage bool `json:"may_manage" doc:"Whether the caller may pause, resume, run and remove it."`
}

// ScheduleRun is one occasion of a schedule.
type ScheduleRun struct {
	At           time.Time           `json:"at" doc:"When it was due."`
	AskedBy      string              `json:"asked_by,omitempty" doc:"Who ran it by hand."`
	Outcome      string              `json:"outcome" enum:"running,answered,failed,stopped,skipped"`
	Cause        string              `json:"cause,omitempty"`
	Conversation chat.ConversationID `json:"conversation,omitempty"`
	Cost         float64             `json:"cost"`
}

// Schedules are those that the caller can see, oldest first.
type Schedules struct {
	Schedules []Schedule `json:"schedules" nullable:"false"`
}
