// Package schedule keeps what people and agents have set for later: schedules, and a conversation's reminder.
//
// Rows hold all of it. Once a minute, while any row needs the clock, a job claims the ticks that are due, closes the
// runs that have ended, and adds a job for each run and reminder that is still to begin. So a job that is lost or has
// failed costs a minute, and nothing happens twice.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/timetable"
	"parley/internal/lib/live"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/deliver"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/surface"
)

// Service sets schedules and reminders, and begins their turns.
type Service struct {
	Store    *store.Store
	Agents   *live.Value[agent.Set]
	Apps     *live.Value[surface.Apps]
	Accounts account.Registry
	Logins   *login.Manager
	Asks     *ask.Service
	Outbox   *deliver.Outbox
	Inbox    Inbox
	Log      *slog.Logger
}

// Inbox is the way into a conversation.
type Inbox interface {
	followup.Inbox
	// BeginRun gives a scheduled message a conversation of its own, once however often it is called.
	BeginRun(ctx context.Context, app surface.App, m chat.Inbound, due time.Time) (store.Conversation, error)
}

// Origin is the turn or the command that sets something.
type Origin struct {
	Conversation store.Conversation
	// Turn is empty for a command.
	Turn    chat.TurnID
	Message chat.Inbound
}

func (o Origin) speaker() chat.Identity { return o.Message.Sender.ID.On(o.Conversation.Surface) }

// refuse returns an error whose words are for whoever asked.
func refuse(format string, args ...any) error { return ask.Refusal(fmt.Sprintf(format, args...)) }

// tickKey is where the store keeps how far a schedule has been followed.
func tickKey(id string) string { return "person:" + id }

func timetableOf(line, zoneName string) (timetable.Timetable, error) {
	times, err := timetable.Parse(line)
	if err != nil {
		return timetable.Timetable{}, err
	}
	zone, known := timetable.Zone(zoneName)
	if !known {
		return timetable.Timetable{}, errors.New("its time zone is not known")
	}
	return timetable.Timetable{Times: times, Zone: zone, MakesUp: true}, nil
}

// Upcoming lists a schedule's next times, in its zone. A paused schedule has none.
func Upcoming(row store.UserSchedule) []time.Time {
	times, err := timetableOf(row.Cron, row.Zone)
	if err != nil || row.Paused != "" {
		return nil
	}
	return times.Upcoming(time.Now(), shownTimes)
}

// Where words the place of a schedule's results.
func Where(row store.UserSchedule) string {
	switch {
	case row.Surface == chat.API:
		return "the list of conversations"
	case row.Message.V.Direct:
		return row.Message.V.Sender.Shown() + "'s DM"
	case row.Thread != "":
		return "one thread in " + row.Place
	}
	return row.Place
}

// origin is the message that set a schedule, in its channel as that is now called.
func origin(row store.UserSchedule) chat.Inbound {
	m := row.Message.V
	m.Thread.Channel = row.Channel
	return m
}
