package ops

import (
	"context"
	"slices"
	"time"

	"parley/internal/agent"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/money"
	"parley/internal/lib/live"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/schedule"
	"parley/internal/store"
)

// Schedules holds the operations on people's schedules.
type Schedules struct {
	Store     *store.Store
	Agents    *live.Value[agent.Set]
	Masker    *secret.Masker
	Schedules *schedule.Service
	Access    *Access
}

// List lists the schedules whose places the caller can read, and the caller's own.
func (s *Schedules) List(ctx context.Context, by Caller) (resource.Schedules, error) {
	all := resource.Schedules{Schedules: []resource.Schedule{}}
	if err := by.may(resource.Read); err != nil {
		return all, err
	}
	actor, err := s.manager(ctx, by)
	if err != nil {
		return all, err
	}
	rows, err := s.Store.ListUserSchedules(ctx)
	if err != nil {
		return all, err
	}
	for _, row := range rows {
		sees, err := s.seesSchedule(ctx, by, actor, row)
		if err != nil {
			return all, err
		}
		if !sees {
			continue
		}
		described, err := s.describeSchedule(ctx, by, actor, row, 1)
		if err != nil {
			return all, err
		}
		all.Schedules = append(all.Schedules, described)
	}
	return all, nil
}

// Get gives one schedule, with its history.
func (s *Schedules) Get(ctx context.Context, by Caller, id string) (resource.Schedule, error) {
	row, actor, err := s.findSchedule(ctx, by, resource.Read, id)
	if err != nil {
		return resource.Schedule{}, err
	}
	return s.describeSchedule(ctx, by, actor, row, schedule.MaxHistory)
}

// Change pauses, resumes, runs or removes a schedule, for its author or an operator.
func (s *Schedules) Change(ctx context.Context, by Caller, id string, action schedule.Action) error {
	row, actor, err := s.findSchedule(ctx, by, resource.Write, id)
	if err != nil {
		return err
	}
	if !slices.Contains(schedule.Actions, action) {
		return refuse(Invalid, "give one of %s", store.Listed(schedule.Actions))
	}
	return decisionRefusal(s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return s.Schedules.Act(ctx, tx, row.ID, action, actor)
	}))
}

// findSchedule refuses a schedule that the caller cannot see in the same words as one that does not exist.
func (s *Schedules) findSchedule(
	ctx context.Context, by Caller, scope resource.Scope, id string,
) (row store.UserSchedule, actor ask.Actor, err error) {
	if err := by.may(scope); err != nil {
		return row, actor, err
	}
	missing := refuse(NotFound, "no schedule that you can see has the id %q", id)
	row, err = s.Store.GetUserSchedule(ctx, store.Text(id))
	if store.NotFound(err) {
		return row, actor, missing
	}
	if err != nil {
		return row, actor, err
	}
	if actor, err = s.manager(ctx, by); err != nil {
		return row, actor, err
	}
	sees, err := s.seesSchedule(ctx, by, actor, row)
	if err == nil && !sees {
		return row, actor, missing
	}
	return row, actor, err
}

// manager lets a token that stands for the installation act as an operator, if it has that scope.
func (s *Schedules) manager(ctx context.Context, by Caller) (ask.Actor, error) {
	actor, err := s.Access.actor(ctx, by)
	if by.Can(resource.Operate) {
		actor.Role = by.role
	}
	return actor, err
}

func (s *Schedules) seesSchedule(
	ctx context.Context, by Caller, actor ask.Actor, row store.UserSchedule,
) (bool, error) {
	switch {
	case !by.reaches(row.Agent):
		return false, nil
	case actor.Is(row.Identity):
		return true, nil
	case row.Surface == chat.Rooms:
		return s.Access.mayReadRoom(ctx, by, row.Channel)
	case !row.Private:
		return true, nil
	}
	// Those who can read the thread in which it was set have seen it there.
	return s.Access.mayReadElsewhere(ctx, by, store.Conversation{ID: row.ConversationID, Surface: row.Surface})
}

func (s *Schedules) describeSchedule(
	ctx context.Context, by Caller, actor ask.Actor, row store.UserSchedule, history int32,
) (resource.Schedule, error) {
	runs, cost, err := schedule.History(ctx, s.Store.Queries, row, history)
	m := row.Message.V
	described := resource.Schedule{
		ID: row.ID, Agent: s.Agents.Get().Handle(row.Agent), Author: m.Sender.Shown(), Task: s.Masker.Mask(m.Text),
		Cron: row.Cron, Timezone: row.Zone, Surface: row.Surface, Place: schedule.Where(row), Created: row.CreatedAt.UTC(),
		Paused: row.Paused, Next: append([]time.Time{}, schedule.Upcoming(row)...), Cost: cost.Dollars(),
		Runs: []resource.ScheduleRun{}, MayManage: by.Can(resource.Write) && schedule.MayManage(row, actor),
	}
	for _, run := range runs {
		described.Runs = append(described.Runs, resource.ScheduleRun{
			At: run.DueAt.UTC(), AskedBy: run.AskedBy, Outcome: schedule.Outcome(run), Cause: run.Cause,
			Conversation: run.ConversationID, Cost: money.Money(run.Micros).Dollars(),
		})
	}
	return described, err
}
