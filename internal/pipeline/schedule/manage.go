package schedule

import (
	"context"
	"fmt"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/pipeline/ask"
	"parley/internal/store"
)

// Action is what people can do to a schedule.
type Action string

// The actions.
const (
	Pause  Action = "pause"
	Resume Action = "resume"
	Run    Action = "run"
	Remove Action = "remove"
)

// Actions lists every action.
var Actions = []Action{Pause, Resume, Run, Remove}

// MayManage reports whether someone who can see a schedule may also change it.
func MayManage(row store.UserSchedule, by ask.Actor) bool {
	return by.Is(row.Identity) || by.Role.AtLeast(account.Operator)
}

// IsIn reports whether all who read a thread can read a schedule's results too.
func IsIn(row store.UserSchedule, t chat.Thread) bool {
	hidden := row.Private && row.Thread != "" && row.Thread != t.ID
	return row.Surface == t.Surface && row.Channel == t.Channel && !hidden
}

// Act changes a schedule for someone who can see it. The error may be an ask.Refusal.
func (s *Service) Act(ctx context.Context, tx *store.Tx, id string, action Action, by ask.Actor) error {
	row, err := tx.LockUserSchedule(ctx, id)
	if store.NotFound(err) {
		return ask.Closed("That schedule has just been removed.")
	}
	if err != nil {
		return err
	}
	if !MayManage(row, by) {
		return refuse("Only its author or an operator can %s that schedule.", action)
	}
	switch action {
	case Pause:
		_, err := pause(ctx, tx, row, by.Audited(), by.Name+" paused it")
		return err
	case Resume:
		return resume(ctx, tx, row, by)
	case Run:
		return s.runNow(ctx, tx, row, by)
	case Remove:
		return remove(ctx, tx, row, by)
	}
	return fmt.Errorf("nothing carries out %q", action)
}

// pause reports false if the schedule was paused already.
func pause(ctx context.Context, tx *store.Tx, row store.UserSchedule, actor, why string) (bool, error) {
	paused, err := tx.PauseSchedule(ctx, row.ID, store.Text(why))
	if err != nil || paused == 0 {
		return false, err
	}
	return true, audit(ctx, tx, actor, row, "paused, since "+why)
}

func resume(ctx context.Context, tx *store.Tx, row store.UserSchedule, by ask.Actor) error {
	if row.Paused == "" {
		return nil
	}
	if row.Disowned && !by.Is(row.Identity) {
		return ask.Closed("Its author's account was removed, so nobody else can resume it. Remove it, and set your own.")
	}
	if err := tx.ResumeSchedule(ctx, row.ID); err != nil {
		return err
	}
	// It makes up nothing of the time that it was paused.
	if _, err := tx.ClaimTick(ctx, tickKey(row.ID), store.Now()); err != nil {
		return err
	}
	return audit(ctx, tx, by.Audited(), row, "resumed")
}

func (s *Service) runNow(ctx context.Context, tx *store.Tx, row store.UserSchedule, by ask.Actor) error {
	busy, err := s.isRunning(ctx, tx, row.ID)
	if err != nil {
		return err
	}
	if busy {
		return ask.Closed("Its last run is still going, so no other was started.")
	}
	if err := addRun(ctx, tx, store.ScheduleRun{ScheduleID: row.ID, AskedBy: by.Name}, time.Now()); err != nil {
		return err
	}
	return audit(ctx, tx, by.Audited(), row, "run by hand")
}

func remove(ctx context.Context, tx *store.Tx, row store.UserSchedule, by ask.Actor) error {
	if err := tx.DeleteUserSchedule(ctx, row.ID); err != nil {
		return err
	}
	if err := tx.DeleteSchedule(ctx, tickKey(row.ID)); err != nil {
		return err
	}
	return audit(ctx, tx, by.Audited(), row, "removed")
}

// audit names no task, and no more than the id of a schedule in a private place.
func audit(ctx context.Context, tx *store.Tx, actor string, row store.UserSchedule, what string) error {
	if !row.Private {
		what += fmt.Sprintf(": %s in %s, for %s in %s", row.Cron, row.Zone, row.Agent, Where(row))
	}
	return tx.Audit(ctx, actor, store.Scheduled, row.ID, what)
}
