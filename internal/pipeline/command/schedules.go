package command

import (
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/money"
	"parley/internal/domain/timetable"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/schedule"
	"parley/internal/store"
)

var schedules = command{
	name:      "schedules",
	args:      "[pause|resume|run|remove] [ID]",
	does:      "list this channel's schedules, show one's runs, or change one",
	ofChannel: true,
	run:       func(r running) (Result, error) { return sayRefusal(runSchedules(r)) },
}

// shownRuns is how much of a schedule's history fits a message.
const shownRuns = 10

var sayDone = map[schedule.Action]string{
	schedule.Pause: "is paused", schedule.Resume: "is active", schedule.Run: "runs now", schedule.Remove: "is removed",
}

func runSchedules(r running) (Result, error) {
	by, err := r.asks.Actor(r.ctx, r.tx.Queries, r.Message.Sender, r.Message.Thread.Surface, r.Role)
	if err != nil {
		return Result{}, err
	}
	known, err := r.knownSchedules(by)
	if err != nil {
		return Result{}, err
	}
	action, id := actionAndID(r.Call)
	if action == "" && id == "" {
		return r.listSchedules(known)
	}
	i := slices.IndexFunc(known, func(row store.UserSchedule) bool { return row.ID == id })
	switch {
	case id == "":
		return say("Give the schedule's id, as in !schedules %s ID. !schedules lists them.", action)
	case i < 0:
		return say("No schedule here has the id %s. !schedules lists them, and takes pause, resume, run or remove and an id.",
			chat.Clip(id, 24))
	case action == "":
		return r.showSchedule(known[i])
	}
	if err := r.schedules.Act(r.ctx, r.tx, id, action, by); err != nil {
		return Result{}, err
	}
	return say("Schedule %s %s.", id, sayDone[action])
}

// actionAndID takes the two in either order.
func actionAndID(c Call) (action schedule.Action, id string) {
	_, rest := c.Split()
	for _, word := range []string{c.word(), Call{Args: rest}.word()} {
		switch {
		case slices.Contains(schedule.Actions, schedule.Action(word)):
			action = schedule.Action(word)
		case word == "delete":
			action = schedule.Remove
		case id == "" && word != "list":
			id = word
		case word != "" && word != "list":
			// The first word was meant as an action.
			return "", id + " " + word
		}
	}
	return action, id
}

// knownSchedules has the agent's schedules in the place, and the sender's own too where nobody else reads the reply.
func (r running) knownSchedules(by ask.Actor) ([]store.UserSchedule, error) {
	all, err := r.tx.ListUserSchedules(r.ctx)
	m := r.Message
	alone := m.Direct && m.Thread.Surface != chat.API || r.Begin == nil
	return slices.DeleteFunc(all, func(row store.UserSchedule) bool {
		here := row.Agent == r.Agent.ID && schedule.IsIn(row, m.Thread)
		own := alone && by.Is(row.Identity)
		return !here && !own
	}), err
}

func (r running) listSchedules(all []store.UserSchedule) (Result, error) {
	if len(all) == 0 {
		return say("There is no schedule here. Ask the agent for one, or send !schedule.")
	}
	var lines []string
	for _, row := range all {
		runs, cost, err := schedule.History(r.ctx, r.tx.Queries, row, 1)
		if err != nil {
			return Result{}, err
		}
		line := r.describeSchedule(row, 80, cost)
		if len(runs) > 0 {
			line += " · last run: " + schedule.Outcome(runs[0])
		}
		lines = append(lines, line)
	}
	return say("%s\nSend !schedules and an id for its runs, or pause, resume, run or remove and an id.",
		strings.Join(lines, "\n"))
}

func (r running) showSchedule(row store.UserSchedule) (Result, error) {
	runs, cost, err := schedule.History(r.ctx, r.tx.Queries, row, shownRuns)
	if err != nil {
		return Result{}, err
	}
	lines := []string{r.describeSchedule(row, schedule.MaxTask, cost)}
	if len(runs) == 0 {
		lines = append(lines, "It has not run yet.")
	}
	for _, run := range runs {
		at := schedule.ShowFor(chat.Inbound{Zone: row.Zone}, run.DueAt.Time)
		outcome := strings.TrimSuffix(schedule.Outcome(run)+", since "+run.Cause, ", since ")
		lines = append(lines, at+": "+outcome+r.cost(money.Money(run.Micros)))
	}
	return say("%s", strings.Join(lines, "\n"))
}

func (r running) describeSchedule(row store.UserSchedule, taskBytes int, cost money.Money) string {
	state := "paused, since " + row.Paused
	if next := schedule.Upcoming(row); len(next) > 0 {
		state = "next on " + timetable.Show(next[0])
	}
	m := row.Message.V
	return fmt.Sprintf("%s: %s · %s, %s · as %s, in %s · %s%s", row.ID, chat.Clip(chat.Visible(m.Text), taskBytes),
		row.Cron, row.Zone, m.Sender.Shown(), schedule.Where(row), state, r.cost(cost))
}

// cost is left out for outsiders, as the footer is.
func (r running) cost(spent money.Money) string {
	if r.Message.Public {
		return ""
	}
	return " · " + spent.String()
}
