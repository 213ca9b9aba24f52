package schedule

import (
	"cmp"
	"context"
	"fmt"

	"parley/internal/domain/event"
	"parley/internal/domain/money"
	"parley/internal/store"
)

const (
	// MaxHistory is how many of a schedule's runs are kept.
	MaxHistory = 50
	// maxFailures in a row pause a schedule.
	maxFailures = 3
)

// failureCauses has the endings that count as failures, in words that are fit for any thread.
var failureCauses = map[event.Ending]string{
	event.Failed:    "its turn failed",
	event.Lost:      "the server went down during it",
	event.Stuck:     "the agent was stuck",
	event.StepLimit: "it reached the limit of steps",
	event.BudgetHit: "a budget was spent",
}

// progress fills in what an open run has cost, and its outcome if it has one by now.
func progress(ctx context.Context, q *store.Queries, run store.ScheduleRun) (store.ScheduleRun, error) {
	if run.Outcome != store.RunOpen || run.ConversationID == "" {
		return run, nil
	}
	input, err := q.GetInput(ctx, run.ConversationID, messageOf(run))
	switch {
	case store.NotFound(err):
		run.Outcome, run.Cause = store.RunStopped, "its conversation was erased"
		return run, nil
	case err != nil || input.IsOpen():
		return run, err
	case input.TurnID == "":
		run.Outcome, run.Cause = store.RunStopped, "it was withdrawn before its turn"
		return run, nil
	}
	turn, err := q.GetTurn(ctx, input.TurnID)
	if err != nil {
		return run, err
	}
	switch cause, failed := failureCauses[turn.Ending]; {
	case failed:
		run.Outcome, run.Cause = store.RunFailed, cause
	case turn.Ending == event.Answered:
		run.Outcome = store.RunAnswered
	case turn.Ending != "" && turn.Ending != event.Retried:
		run.Outcome = store.RunStopped
	}
	run.Micros, err = q.RunSpend(ctx, run.ConversationID, turn.ID)
	return run, err
}

// isRunning locks a schedule, and reports whether it has a run under way. It closes one that has ended.
func (s *Service) isRunning(ctx context.Context, tx *store.Tx, id string) (bool, error) {
	if _, err := tx.LockUserSchedule(ctx, id); err != nil && !store.NotFound(err) {
		return false, err
	}
	run, err := tx.OpenRunOf(ctx, id)
	if store.NotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if run, err = progress(ctx, tx.Queries, run); err != nil || run.Outcome == store.RunOpen {
		return true, err
	}
	return false, s.closeRun(ctx, tx, run, "")
}

func (s *Service) giveUp(ctx context.Context, tx *store.Tx, run store.ScheduleRun, why notBegun) error {
	run.Outcome, run.Cause = why.outcome, why.cause
	if why.lostAccess {
		return s.closeRun(ctx, tx, run, why.cause)
	}
	return s.closeRun(ctx, tx, run, "")
}

// closeRun stores a run's outcome. It pauses the schedule after too many failures, or if it is given a reason to.
func (s *Service) closeRun(ctx context.Context, tx *store.Tx, run store.ScheduleRun, whyPause string) error {
	row, err := tx.LockUserSchedule(ctx, run.ScheduleID)
	if store.NotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	closed, err := tx.CloseScheduleRun(ctx, store.CloseScheduleRunParams{
		ID: run.ID, Outcome: run.Outcome, Cause: run.Cause, Micros: run.Micros,
	})
	if err != nil || closed == 0 {
		return err
	}
	switch run.Outcome {
	case store.RunAnswered:
		row.Failures = 0
	case store.RunFailed:
		row.Failures++
	}
	if err := tx.TallyRun(ctx, row.ID, row.Failures, run.Micros); err != nil {
		return err
	}
	if run.Outcome == store.RunFailed && row.Failures >= maxFailures {
		whyPause = fmt.Sprintf("%d runs in a row failed (the last because %s)", maxFailures, run.Cause)
	}
	if whyPause == "" {
		return nil
	}
	return s.pauseAndSay(ctx, tx, row, whyPause)
}

// pauseAndSay tells the thread in which the schedule was set.
func (s *Service) pauseAndSay(ctx context.Context, tx *store.Tx, row store.UserSchedule, why string) error {
	paused, err := pause(ctx, tx, row, "parley", why)
	if err != nil || !paused {
		return err
	}
	m := origin(row)
	text := fmt.Sprintf("%s's schedule %s is paused, since %s. Send !schedules resume %[2]s or !schedules remove %[2]s.",
		m.Sender.Shown(), row.ID, why)
	return s.tell(ctx, tx, row.App, row.ConversationID, m, text)
}

// History gives a schedule's newest runs as they stand, newest first, and what all its runs have cost.
func History(
	ctx context.Context, q *store.Queries, row store.UserSchedule, limit int32,
) ([]store.ScheduleRun, money.Money, error) {
	runs, err := q.ScheduleRuns(ctx, row.ID, limit)
	if err != nil {
		return nil, 0, err
	}
	open, err := q.OpenRunOf(ctx, row.ID)
	if store.NotFound(err) {
		return runs, money.Money(row.Micros), nil
	}
	if err != nil {
		return nil, 0, err
	}
	if open, err = progress(ctx, q, open); err != nil {
		return nil, 0, err
	}
	for i := range runs {
		if runs[i].ID == open.ID {
			runs[i] = open
		}
	}
	return runs, money.Money(row.Micros + open.Micros), nil
}

// Outcome is a run's outcome in a word.
func Outcome(run store.ScheduleRun) string { return cmp.Or(string(run.Outcome), "running") }
