package trigger

import (
	"context"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/forge"
	"parley/internal/store"
	"parley/internal/store/jobs"
	"parley/internal/surface"
)

// howToReview follows the owner's text in a review's run.
const howToReview = "\n\nPut what you find on its lines, in one call of review_pull_request. " +
	"Your answer is posted too, so keep that to a short summary."

// lookEvery is how often a review's check looks whether its run has ended.
const lookEvery = 5 * time.Second

// checkName tells the checks of an agent's review triggers apart.
func checkName(a agent.Agent, trigger int) string {
	earlier := 0
	for _, r := range a.Reactions[:trigger] {
		if r.Review {
			earlier++
		}
	}
	if earlier == 0 {
		return a.Handle + " review"
	}
	return fmt.Sprint(a.Handle, " review ", earlier+1)
}

// reportRunJob brings a review's check into line with its run. It reads how the run stands, so no way of ending can
// pass it by.
type reportRunJob struct {
	Conversation chat.ConversationID `json:"conversation"`
	App          chat.AppID          `json:"app"`
	Repository   string              `json:"repository"`
	Commit       string              `json:"commit"`
	Name         string              `json:"name"`
	Link         string              `json:"link,omitempty"`
	// Begun is true once the check shows as in progress.
	Begun bool `json:"begun,omitempty"`
}

func (reportRunJob) Kind() string { return "report_run" }

// InsertOpts has enough attempts to outlast a forge that is down for hours.
func (reportRunJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{MaxAttempts: int(6 * time.Hour / jobs.RetryAfter), Priority: river.PriorityDefault + 1}
}

func (t *Triggers) reportOf(f Firing, c chat.ConversationID) reportRunJob {
	pull := f.Cause.Post
	job := reportRunJob{
		Conversation: c, App: f.Cause.App, Repository: pull.Work.URL, Commit: pull.Work.Commit, Name: f.CheckName,
	}
	// The console's address is not for the public.
	if t.PublicURL != "" && !pull.Public {
		job.Link = t.PublicURL + "/threads/" + string(c)
	}
	return job
}

func (t *Triggers) reportRun(ctx context.Context, job reportRunJob) error {
	host, configured := t.Apps.Get()[job.App].Surface.(surface.Forge)
	if !configured {
		return nil
	}
	state, summary, err := t.standing(ctx, job.Conversation)
	if err != nil {
		return err
	}
	if state == forge.Pending && job.Begun {
		return river.JobSnooze(lookEvery)
	}
	report := forge.Report{Commit: job.Commit, Name: job.Name, State: state, Summary: summary, Link: job.Link}
	err = host.Report(ctx, job.Repository, report)
	if err != nil && !surface.Classify(err).Temporary() {
		t.Log.Warn("a review goes without its check", "app", job.App, "err", err)
		return nil
	}
	if err != nil || state != forge.Pending {
		return afterThrottle(err)
	}
	job.Begun = true
	return t.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.AddJob(ctx, job, nil) })
}

// afterThrottle has a job wait for as long as a forge has asked.
func afterThrottle(err error) error {
	if err != nil && surface.Classify(err).RetryAfter > jobs.RetryAfter {
		return river.JobSnooze(surface.Classify(err).RetryAfter)
	}
	return err
}

// standing words how a run stands. A run that gave no answer is Neutral, since that is no fault of the pull request's.
func (t *Triggers) standing(ctx context.Context, c chat.ConversationID) (_ forge.CheckState, summary string, _ error) {
	const running = "The review is under way."
	waiting, err := t.Store.OpenInputs(ctx, c)
	if err != nil || len(waiting) > 0 {
		return forge.Pending, running, err
	}
	turns, err := t.Store.LastTurns(ctx, c, 1)
	if err != nil || len(turns) == 0 {
		return forge.Neutral, "The review did not run, or was erased.", err
	}
	last := turns[0]
	// A retried turn may have given its message back since the inputs were read.
	if last.Ending == "" || last.Ending == event.Retried && time.Since(last.EndedAt.Time) < time.Minute {
		return forge.Pending, running, nil
	}
	switch last.Ending {
	case event.Answered:
		return forge.Passed, "The review is done. This is no approval.", nil
	case event.Stopped, event.Interrupted:
		return forge.Neutral, "The review was stopped.", nil
	case event.BudgetHit, event.StepLimit:
		return forge.Neutral, "The review reached a limit, and is not complete.", nil
	}
	return forge.Neutral, "The review failed, and is not complete.", nil
}
