package trigger

import (
	"context"
	"fmt"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

// keepFor outlasts every service's repeats of a delivery.
const keepFor = 7 * 24 * time.Hour

// Happened stores a firing for each of an agent's triggers that an occurrence may suit.
// What needs a look-up is checked later.
func (t *Triggers) Happened(ctx context.Context, app surface.App, o chat.Occurrence) error {
	a := t.Agents.Get()[app.Agent]
	for i, r := range a.Reactions {
		if a.Disabled || !r.Suits(o) {
			continue
		}
		// Each trigger has its own key, since occurrences that share one may suit different triggers.
		key := fmt.Sprint(app.ID, "/", o.Key, "/", i)
		if err := t.react(ctx, key, a.ID, runOf(app.ID, a, i, o)); err != nil {
			return err
		}
		// An occurrence with a subject sets off only the first trigger that it suits.
		if o.Subject != "" {
			return nil
		}
	}
	return nil
}

// runOf is the run that one of an agent's triggers starts for an occurrence.
func runOf(app chat.AppID, a agent.Agent, trigger int, o chat.Occurrence) agent.Run {
	r := a.Reactions[trigger]
	cause := &agent.Cause{App: app, Occurrence: o, Paths: r.Paths, Vouched: len(r.Authors) > 0}
	if r.Review {
		cause.Post.Work.Review = true
		// A review is of one commit, and its run may not push to the author's branch unasked.
		cause.Post.Work.Branch = ""
		r.Text += howToReview
		r.CheckName = checkName(a, trigger)
	}
	if o.Kind == chat.FailedCheck {
		cause.Branches, cause.Authors, cause.Checks = r.Branches, r.Authors, r.Checks
		cause.Trigger = trigger
		cause.Gathering = true
		// The first failure's firing finds the others that come while it waits.
		cause.Subject = fmt.Sprint(o.Post.Work.URL, " ", o.Post.Work.Commit, " ", o.Branch, "/", trigger)
		cause.Cooldown = gatherFor
	}
	r.Cause = cause
	return r.Run
}

// react stores a firing, unless its key is known or its subject is cooling down.
func (t *Triggers) react(ctx context.Context, key string, a chat.AgentID, run agent.Run) error {
	now := time.Now()
	cause := run.Cause
	return t.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		fresh, err := tx.Occur(ctx, key, store.At(now.Add(keepFor)), store.At(now))
		if err != nil || fresh == 0 {
			return err
		}
		if cause.Subject != "" {
			subject := store.Text(fmt.Sprint(cause.App, "/", cause.Subject))
			fresh, err = tx.Occur(ctx, subject, store.At(now.Add(cause.Cooldown)), store.At(now))
			if err != nil || fresh == 0 {
				return err
			}
		}
		return t.fire(ctx, tx, key, a, run)
	})
}
