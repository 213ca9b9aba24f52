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
	count := int64(1)
	switch {
	case last.TurnID == from.Turn:
		count = last.InARow
	case from.Message.IsFollowUp():
		count = last.InARow + 1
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
	m, served, err := s.renew(ctx, c, row.Message.V)
	if refused, ok := errors.AsType[*surface.Error](err); ok && !refused.Temporary() {
		s.Log.Warn("a conversation cannot look again", "conversation", c.ID, "err", err)
	} else if err != nil {
		return err
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		claimed, err := tx.ClaimReminder(ctx, c.ID, row.ID)
		if err != nil || claimed == 0 {
			return err
		}
		if !served {
			return s.tell(ctx, tx, c.App, c.ID, m, "The agent will not look again, since whoever asked has lost access.")
		}
		return s.submit(ctx, tx, c.ID, store.AnswerRequest{}, wakeMessage(row, m))
	})
}

// renew brings a reminder's message up to date, and reports whether its sender could still send it.
func (s *Service) renew(
	ctx context.Context, c store.Conversation, m chat.Inbound,
) (_ chat.Inbound, served bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, reachFor)
	defer cancel()
	app := s.Apps.Get()[c.App]
	m.Thread.Channel = c.Channel
	if m, err = followup.Thread(ctx, s.Store.Queries, s.Inbox, app, c.ID, m); err != nil {
		return m, false, err
	}
	if m.Sender, err = followup.Requester(ctx, app.Surface, m); err != nil {
		return m, false, err
	}
	served, err = followup.Serves(ctx, s.Store.Queries, s.Accounts, s.Agents.Get()[c.Agent], m)
	if err != nil || !served || m.Sender.Bot || m.Sender.ID == chat.Platform.ID {
		return m, served, err
	}
	served, err = surface.CanRead(ctx, app.Surface, m)
	return m, served, err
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
