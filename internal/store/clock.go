package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivertype"

	"parley/internal/domain/chat"
)

const (
	// clockSlack is how far ahead a stored time may be and still be believed. It covers nodes whose clocks differ, and
	// a clock that steps back an hour, during which no tick may fire twice.
	clockSlack = 90 * time.Minute
	// longestOccurrence is more than any surface remembers an event for.
	longestOccurrence = 8 * 24 * time.Hour
	// longestReminder is how far ahead an agent can ask to look again.
	longestReminder = 7 * 24 * time.Hour
)

// Clock is the time by which leases run.
func (tx *Tx) Clock(ctx context.Context) (now Time, err error) {
	if !tx.store.Shared() {
		return Now(), nil
	}
	const query = `SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)`
	err = tx.db.QueryRowContext(ctx, query).Scan(&now)
	return now, err
}

// NextMoment is the time to give a message that Parley itself takes in. That is the present, unless the clock has been
// set back: then it is just after the conversation's newest input or question, so that their order holds.
func (tx *Tx) NextMoment(ctx context.Context, id chat.ConversationID) (time.Time, error) {
	last, err := tx.lastMoment(ctx, id)
	return time.UnixMicro(max(time.Now().UnixMicro(), last+1)), err
}

// ForgetFuture corrects the times that were stored while the clock was far ahead. Each of them would hold something
// back until that day came: a schedule, a reminder, a catch-up, a notice, an event or the jobs.
func (s *Store) ForgetFuture(ctx context.Context) error {
	now := time.Now()
	horizon := At(now.Add(clockSlack))
	err := s.Write(ctx, func(ctx context.Context, tx *Tx) error {
		if err := tx.rewindSchedules(ctx, At(now), horizon); err != nil {
			return err
		}
		if err := tx.rewindReminders(ctx, At(now), At(horizon.Add(longestReminder))); err != nil {
			return err
		}
		if err := tx.rewindInstalls(ctx, At(now), horizon); err != nil {
			return err
		}
		if err := tx.rewindListening(ctx, At(now.Add(-time.Hour)), horizon); err != nil {
			return err
		}
		if err := tx.dropFutureRefusals(ctx, horizon); err != nil {
			return err
		}
		return tx.dropFutureOccurrences(ctx, At(now.Add(longestOccurrence)))
	})
	if err != nil {
		return fmt.Errorf("correct stored times: %w", err)
	}
	return s.dropFutureLeader(ctx, now)
}

// dropFutureLeader removes the lease of a River leader that was killed while the clock was ahead.
func (s *Store) dropFutureLeader(ctx context.Context, now time.Time) error {
	jobs := s.Jobs.GetExecutor()
	leader, err := jobs.LeaderGetElectedLeader(ctx, &riverdriver.LeaderGetElectedLeaderParams{})
	if errors.Is(err, rivertype.ErrNotFound) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("find the jobs' leader: %w", err)
	}
	if leader.ExpiresAt.Before(now.Add(clockSlack)) {
		return nil
	}
	afterLease := leader.ExpiresAt.Add(time.Second)
	_, err = jobs.LeaderDeleteExpired(ctx, &riverdriver.LeaderDeleteExpiredParams{Now: &afterLease})
	return err
}
