package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"parley/internal/domain/chat"
	"parley/internal/people/login"
	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/trigger"
	"parley/internal/store"
	"parley/internal/surface"
)

// reachFor bounds the wait for a surface that is down, and leaves a job the time to store its result.
const reachFor = 20 * time.Second

// beginRunJob begins one run. It has one attempt, since each minute adds another job for a run that has not begun.
type beginRunJob struct {
	Run string `json:"run"`
}

func (beginRunJob) Kind() string { return "begin_scheduled_run" }

func (beginRunJob) InsertOpts() river.InsertOpts { return oneAtATime }

// oneAtATime lets other jobs go first, so that a surface which is down does not hold them up.
var oneAtATime = river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true}, Priority: river.PriorityDefault + 1}

func addRun(ctx context.Context, tx *store.Tx, run store.ScheduleRun, due time.Time) error {
	id := store.NewID()
	err := tx.AddScheduleRun(ctx, store.AddScheduleRunParams{
		ID: id, ScheduleID: run.ScheduleID, AskedBy: store.Text(run.AskedBy), Outcome: run.Outcome, Cause: run.Cause,
		DueAt: store.At(due),
	})
	if err != nil {
		return err
	}
	if err := tx.PruneScheduleRuns(ctx, run.ScheduleID, MaxHistory); err != nil || run.Outcome != store.RunOpen {
		return err
	}
	return tx.AddJob(ctx, beginRunJob{Run: id}, nil)
}

// messageOf is the id of a run's message.
func messageOf(run store.ScheduleRun) chat.MessageID { return chat.MessageID("run-" + run.ID) }

// notBegun is why a run will never begin. Its cause is fit for all who read the schedule's place.
type notBegun struct {
	outcome store.RunOutcome
	cause   string
	// lostAccess pauses the schedule at once.
	lostAccess bool
}

func (n notBegun) Error() string { return n.cause }

func failure(cause string) error { return notBegun{outcome: store.RunFailed, cause: cause} }

func lostAccess(cause string) error {
	return notBegun{outcome: store.RunSkipped, cause: cause, lostAccess: true}
}

func (s *Service) beginRun(ctx context.Context, job beginRunJob) error {
	run, err := s.Store.GetScheduleRun(ctx, job.Run)
	if store.NotFound(err) {
		return nil
	}
	if err != nil || run.Outcome != store.RunOpen || run.ConversationID != "" {
		return err
	}
	row, err := s.Store.GetUserSchedule(ctx, run.ScheduleID)
	if err != nil {
		return err
	}
	c, err := s.begin(ctx, row, run)
	if refused, ok := errors.AsType[*surface.Error](err); ok && !refused.Temporary() {
		s.Log.Warn("a schedule's run did not start", "schedule", row.ID, "err", err)
		err = failure("the app cannot post in its place")
	}
	if why, ok := errors.AsType[notBegun](err); ok {
		return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return s.giveUp(ctx, tx, run, why) })
	}
	if err != nil {
		return fmt.Errorf("begin a run of schedule %s: %w", row.ID, err)
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := followPlace(ctx, tx, row, run, c); err != nil {
			return err
		}
		return tx.SetRunBegun(ctx, run.ID, c.ID)
	})
}

// followPlace gives a schedule what a run has learnt of its place. One that has been in a private place stays hidden
// from those who could not read that, so a guess changes nothing.
func followPlace(
	ctx context.Context, tx *store.Tx, row store.UserSchedule, run store.ScheduleRun, c store.Conversation,
) error {
	input, err := tx.GetInput(ctx, c.ID, messageOf(run))
	if err != nil || input.Message.V.Place.Guessed {
		return err
	}
	return tx.SetSchedulePlace(ctx, row.ID, c.Place, row.Private || c.Private)
}

// begin starts a run's conversation, or finds the one that an earlier attempt started. The error may be a notBegun.
func (s *Service) begin(
	ctx context.Context, row store.UserSchedule, run store.ScheduleRun,
) (store.Conversation, error) {
	ctx, cancel := context.WithTimeout(ctx, reachFor)
	defer cancel()
	earlier, err := s.Store.FindInputs(ctx, messageOf(run))
	if err != nil {
		return store.Conversation{}, err
	}
	if len(earlier) > 0 {
		return s.Store.GetConversation(ctx, earlier[0].Input.ConversationID)
	}
	app := s.Apps.Get()[row.App]
	app.Agent = row.Agent
	if err := s.checkRun(row, run, app); err != nil {
		return store.Conversation{}, err
	}
	m, err := s.asAuthor(ctx, row, app)
	if err != nil {
		return store.Conversation{}, err
	}
	if m, err = inPlace(ctx, row, app, m); err != nil {
		return store.Conversation{}, err
	}
	m.ID = messageOf(run)
	m.Scheduled = true
	m.FollowUp.Say = fmt.Sprintf("%s's schedule %s: %s", m.Sender.Shown(), row.ID, m.Text)
	return s.Inbox.BeginRun(ctx, app, m, run.DueAt.Time)
}

func (s *Service) checkRun(row store.UserSchedule, run store.ScheduleRun, app surface.App) error {
	switch a := s.Agents.Get()[row.Agent]; {
	case row.Disowned:
		return lostAccess("its author's account was removed")
	case row.Paused != "" && run.AskedBy == "":
		return notBegun{outcome: store.RunSkipped, cause: "the schedule was paused"}
	case a.Disabled:
		return notBegun{outcome: store.RunSkipped, cause: "the agent was switched off"}
	case a.ID == "" || app.Surface == nil && row.Surface != chat.API:
		return failure("the agent is no longer configured there")
	case time.Since(run.DueAt.Time) > trigger.TooLate:
		return failure("it could not begin within an hour")
	}
	return nil
}

// asAuthor gives the schedule's message as its author would send it now, if they still could.
func (s *Service) asAuthor(ctx context.Context, row store.UserSchedule, app surface.App) (m chat.Inbound, err error) {
	m = origin(row)
	if recaller, ok := app.Surface.(surface.Recaller); ok {
		recaller.Recall(m.Address)
	}
	if m.Sender, err = followup.Requester(ctx, app.Surface, m); err != nil {
		return m, err
	}
	m.Sender.Name = cmp.Or(m.Sender.Name, row.Message.V.Sender.Name)
	a := s.Agents.Get()[row.Agent]
	served, err := followup.Serves(ctx, s.Store.Queries, s.Accounts, a, m)
	if err != nil {
		return m, err
	}
	if !served {
		return m, lostAccess("the agent no longer answers its author")
	}
	reads, err := surface.CanRead(ctx, app.Surface, m)
	if err != nil {
		return m, err
	}
	if !reads {
		return m, lostAccess("its author can no longer read its place")
	}
	if row.Surface == chat.API {
		// Nobody else has spoken in a run.
		m.Direct = true
	}
	_, err = s.Logins.PayerFor(ctx, s.Store.Queries, a, m)
	if _, missing := errors.AsType[*login.NoPayerError](err); missing {
		return m, failure("no login could pay for it")
	}
	return m, err
}

// inPlace addresses a run's message to where its result goes. A run is fresh, so it has the audience of today.
func inPlace(ctx context.Context, row store.UserSchedule, app surface.App, m chat.Inbound) (chat.Inbound, error) {
	m.Public = false
	if host, onForge := app.Surface.(surface.Forge); onForge {
		public, err := host.IsPublic(ctx, m.Work.URL)
		if err != nil {
			return m, err
		}
		m.Place.Private = m.Place.Private || !public
		m.Public, err = host.HasOutsiders(ctx, m.Work.URL)
		return m, err
	}
	if row.Thread != "" {
		return m, nil
	}
	if locator, ok := app.Surface.(surface.Locator); ok && !m.Direct && row.Surface != chat.Rooms {
		_, _, err := locator.Locate(ctx, surface.Target{Channel: row.Channel})
		if err != nil && surface.Classify(err).Final() {
			// The channel takes no new thread from an app, as in a forum.
			return m, nil
		}
		if err != nil {
			return m, err
		}
	}
	m.Thread.ID, m.Via, m.RootAuthor = "", "", ""
	m.Root, m.Main = true, false
	return m, nil
}
