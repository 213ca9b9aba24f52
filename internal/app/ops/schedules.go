package ops

import (
	"context"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/money"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/schedule"
	"parley/internal/store"
)

// ListSchedules lists the schedules whose places the caller can read, and the caller's own.
func (s *Service) ListSchedules(ctx context.Context, by Caller) (Schedules, error) {
	all := Schedules{Schedules: []Schedule{}}
	if err := by.may(Read); err != nil {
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

// Schedule gives one schedule, with its history.
func (s *Service) Schedule(ctx context.Context, by Caller, id string) (Schedule, error) {
	row, actor, err := s.findSchedule(ctx, by, Read, id)
	if err != nil {
		return Schedule{}, err
	}
	return s.describeSchedule(ctx, by, actor, row, schedule.MaxHistory)
}

// ChangeSchedule pauses, resumes, runs or removes a schedule, for its author or an operator.
func (s *Service) ChangeSchedule(ctx context.Context, by Caller, id string, action schedule.Action) error {
	row, actor, err := s.findSchedule(ctx, by, Write, id)
	if err != nil {
		return err
	}
	if !slices.Contains(schedule.Actions, action) {
		return refuse(Invalid, "give one of %s", store.Listed(schedule.Actions))
	}
	return decisionRefusal(s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return s.Inbox.Commands.Schedules.Act(ctx, tx, row.ID, action, actor)
	}))
}

// findSchedule refuses a schedule that the caller cannot see in the same words as one that does not exist.
func (s *Service) findSchedule(
	ctx context.Context, by Caller, scope Scope, id string,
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
func (s *Service) manager(ctx context.Context, by Caller) (ask.Actor, error) {
	actor, err := s.actor(ctx, by)
	if by.Can(Operate) {
		actor.Role = by.role
	}
	return actor, err
}

func (s *Service) seesSchedule(ctx context.Context, by Caller, actor ask.Actor, row store.UserSchedule) (bool, error) {
	switch {
	case !by.reaches(row.Agent):
		return false, nil
	case actor.Is(row.Identity):
		return true, nil
	case row.Surface == chat.Rooms:
		return s.mayReadRoom(ctx, by, row.Channel)
	case !row.Private:
		return true, nil
	}
	// Those who can read the thread in which it was set have seen it there.
	return s.mayReadElsewhere(ctx, by, store.Conversation{ID: row.ConversationID, Surface: row.Surface})
}

func (s *Service) describeSchedule(
	ctx context.Context, by Caller, actor ask.Actor, row store.UserSchedule, history int32,
) (Schedule, error) {
	runs, cost, err := schedule.History(ctx, s.Store.Queries, row, history)
	m := row.Message.V
	described := Schedule{
		ID: row.ID, Agent: s.Agents.Get().Handle(row.Agent), Author: m.Sender.Shown(), Task: s.Inbox.Masker.Mask(m.Text),
		Cron: row.Cron, Timezone: row.Zone, Surface: row.Surface, Place: schedule.Where(row), Created: row.CreatedAt.UTC(),
		Paused: row.Paused, Next: append([]time.Time{}, schedule.Upcoming(row)...), Cost: cost.Dollars(),
		Runs: []ScheduleRun{}, MayManage: by.Can(Write) && schedule.MayManage(row, actor),
	}
	for _, run := range runs {
		described.Runs = append(described.Runs, ScheduleRun{
			At: run.DueAt.UTC(), AskedBy: run.AskedBy, Outcome: schedule.Outcome(run), Cause: run.Cause,
			Conversation: run.ConversationID, Cost: money.Money(run.Micros).Dollars(),
		})
	}
	return described, err
}
