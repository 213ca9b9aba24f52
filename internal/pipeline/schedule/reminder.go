package schedule

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"parley/internal/domain/chat"
	"parley/internal/domain/timetable"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/surface"
)

// maxInARow bounds the reminders that follow one message from a person.
const maxInARow = 12

// SetReminder has a conversation look again after a wait, in place of any reminder that it has. It returns the line
// that the thread is to get. The error may be an ask.Refusal.
func SetReminder(ctx context.Context, tx *store.Tx, from Origin, wait time.Duration, note string) (string, error) {
	last, err := tx.GetReminder(ctx, from.Conversation.ID)
	if err != nil && !store.NotFound(err) {
		return "", err
	}
	count, err := countInARow(ctx, tx.Queries, from, last)
	if err != nil {
		return "", err
	}
	if count > maxInARow {
		return "", refuse("The limit is %d times in a row, so nothing will wake you. Say where things stand.", maxInARow)
	}
	m := followup.Request(from.Message)
	m.Text = note
	// Reminders are looked for at the start of each minute.
	due := time.Now().Add(wait + time.Minute - 1).Truncate(time.Minute)
	err = tx.SetReminder(ctx, store.SetReminderParams{
		ConversationID: from.Conversation.ID, ID: store.NewID(), TurnID: from.Turn, Identity: from.speaker(),
		Message: store.AsJSON(m), InARow: count, DueAt: store.At(due),
	})
	return fmt.Sprintf("Will look again on %s. !stop cancels that.", ShowFor(m, due)), err
}

// countInARow gives a new reminder its place among those since a person last wrote. last may be the zero one.
func countInARow(ctx context.Context, q *store.Queries, from Origin, last store.Reminder) (int64, error) {
	switch {
	case last.TurnID == from.Turn:
		return last.InARow, nil
	case last.TurnID == "" || !from.Message.IsFollowUp():
		return 1, nil
	}
	heard, err := heardAfter(ctx, q, from.Conversation.ID, last.TurnID)
	if heard {
		return 1, nil
	}
	if store.NotFound(err) {
		err = nil
	}
	return last.InARow + 1, err
}

// heardAfter reports whether a later turn has taken a message that Parley did not send by itself.
func heardAfter(ctx context.Context, q *store.Queries, c chat.ConversationID, id chat.TurnID) (bool, error) {
	newest, err := q.LastHeard(ctx, c)
	if err != nil {
		return false, err
	}
	input, err := q.GetInput(ctx, c, newest)
	if err != nil {
		return false, err
	}
	taker, err := q.GetTurn(ctx, input.TurnID)
	if err != nil {
		return false, err
	}
	turn, err := q.GetTurn(ctx, id)
	return err == nil && taker.FirstSeq > turn.FirstSeq, err
}

// ShowFor words a time in the zone of a message's sender, or else in UTC.
func ShowFor(m chat.Inbound, at time.Time) string {
	if zone, known := timetable.Zone(m.Zone); known {
		return timetable.Show(at.In(zone))
	}
	return timetable.Show(at.UTC())
}

// remindJob wakes one conversation. It has one attempt, since each minute adds another for a reminder that is due.
type remindJob struct {
	Conversation chat.ConversationID `json:"conversation"`
	Reminder     string              `json:"reminder"`
}

func (remindJob) Kind() string { return "remind" }

func (remindJob) InsertOpts() river.InsertOpts { return oneAtATime }

func (s *Service) remindDue(ctx context.Context, now time.Time) error {
	due, err := s.Store.DueReminders(ctx, store.At(now))
	for _, row := range due {
		s.attempt(ctx, row.ID, func(ctx context.Context, tx *store.Tx) error {
			return tx.AddJob(ctx, remindJob{Conversation: row.ConversationID, Reminder: row.ID}, nil)
		})
	}
	return err
}

func (s *Service) remind(ctx context.Context, job remindJob) error {
	row, err := s.Store.GetReminder(ctx, job.Conversation)
	if store.NotFound(err) {
		return nil
	}
	if err != nil || row.ID != job.Reminder || row.DueAt.IsZero() {
		return err
	}
	c, err := s.Store.GetConversation(ctx, row.ConversationID)
	if err != nil {
		return err
	}
	reach, cancel := context.WithTimeout(ctx, reachFor)
	defer cancel()
	m, served, err := followup.Renewer{
		Store: s.Store.Queries, Places: s.Inbox, Accounts: s.Accounts,
		App: s.Apps.Get()[c.App], Agent: s.Agents.Get()[c.Agent],
	}.Renew(reach, c, row.Message.V)
	why := "The agent will not look again, since whoever asked has lost access."
	if refused, ok := errors.AsType[*surface.Error](err); ok && !refused.Temporary() {
		s.Log.Warn("a conversation cannot look again", "conversation", c.ID, "err", err)
		why = "The agent will not look again: " + surface.Explain(err) + "."
	} else if err != nil {
		return err
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		claimed, err := tx.ClaimReminder(ctx, c.ID, row.ID)
		if err != nil || claimed == 0 {
			return err
		}
		if !served {
			return s.tell(ctx, tx, c.App, c.ID, m, why)
		}
		return followup.Submit(ctx, tx, s.Inbox, c.ID, store.AnswerRequest{}, wakeMessage(row, m))
	})
}

func wakeMessage(row store.Reminder, m chat.Inbound) chat.Inbound {
	m.ID = chat.MessageID("again-" + row.ID)
	m.FollowUp = chat.FollowUp{Reminder: row.ID, Say: "Looking again."}
	// The note is the agent's own, and may repeat anything that it has read.
	m.About = m.Text
	m.Text = fmt.Sprintf("It is time to look again, as you asked. Above is the note that you left yourself. "+
		"You can ask for that %d more times, until a person writes again.", maxInARow-row.InARow)
	return m
}

// Cancelled reports whether a reminder's message has been overtaken while it waited for its turn.
func Cancelled(ctx context.Context, q *store.Queries, id chat.ConversationID, m chat.Inbound) (bool, error) {
	row, err := q.GetReminder(ctx, id)
	if store.NotFound(err) {
		return true, nil
	}
	return row.ID != m.FollowUp.Reminder, err
}
