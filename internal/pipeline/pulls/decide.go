package pulls

import (
	"fmt"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// The most follow-ups in a row for each cause, before a person must take over.
const (
	maxTries     = 2
	maxConflicts = 3
	maxReviews   = 10
)

const (
	// pendingFor is how long a failure waits for the checks that still run.
	pendingFor = 5 * time.Minute
	// settleFor is how long news must stay the same before it starts a turn. A review's parts, and checks that fail
	// together, do not show at quite the same moment.
	settleFor = 2 * time.Second
)

// Dealt is what has had a turn, or been given up.
type Dealt struct {
	// Failed names the checks that have been dealt with at Commit.
	Commit string   `json:"commit,omitempty"`
	Failed []string `json:"failed,omitempty"`
	// Conflict is zero unless one has been dealt with since the branches last merged.
	Conflict Tips `json:"conflict,omitzero"`

	// Tries, Conflicts and Reviews count each cause's follow-ups. A count over its limit means that the thread was told.
	Tries     int `json:"tries,omitempty"`
	Conflicts int `json:"conflicts,omitempty"`
	Reviews   int `json:"reviews,omitempty"`
	// Heard is the newest message by a person to the conversation when those counts began.
	Heard chat.MessageID `json:"heard,omitempty"`
}

// Tips are the newest commits of a pull request's two branches.
type Tips struct {
	Head string `json:"head"`
	Base string `json:"base"`
}

// Waiting is news that has been seen and not yet dealt with.
type Waiting struct {
	// FailedAt is when a check was first seen to have failed.
	FailedAt time.Time `json:"failed_at,omitzero"`
	// Digest stands for the news that is ready, as it has been since ReadyAt.
	Digest  string    `json:"digest,omitempty"`
	ReadyAt time.Time `json:"ready_at,omitzero"`
}

// sight is an open pull request, as it is seen while its conversation is idle.
type sight struct {
	pull forge.PullRequest
	// checks are those of the head, without the app's own.
	checks []forge.Check
	// comments are those that are for the conversation and have had no turn.
	comments []forge.Comment
	heard    chat.MessageID
	// since is zero, or the time before which nothing counts.
	since time.Time
	now   time.Time
}

// news is what may begin a turn.
type news struct {
	failed   []forge.Check
	comments []forge.Comment
	conflict bool
}

func (n news) empty() bool { return len(n.failed) == 0 && len(n.comments) == 0 && !n.conflict }

// digest is the same for the same news of one commit.
func (n news) digest(commit string) string {
	var ids []chat.MessageID
	for _, c := range n.comments {
		ids = append(ids, c.ID)
	}
	return surface.Digest(fmt.Sprint(commit, checkNames(n.failed), ids, n.conflict))
}

// decision is what to do about a sight, and what to store in place of what it was made from.
type decision struct {
	dealt   Dealt
	waiting Waiting
	// turn gets a follow-up, and tell has just passed its limit.
	turn, tell news
	// unheeded are the comments that get no turn, since they are past their limit.
	unheeded []forge.Comment
	// again is how soon to look again, or 0.
	again time.Duration
}

// decide says what a sight leads to. The same sight leads to nothing more once the decision is stored.
func decide(dealt Dealt, waiting Waiting, s sight) decision {
	d := decision{dealt: dealt, waiting: waiting}
	d.catchUp(s)
	ready := news{failed: d.readyFailures(s), comments: s.comments, conflict: d.newConflict(s.pull)}
	if ready.empty() {
		d.waiting = Waiting{FailedAt: d.waiting.FailedAt}
		return d
	}
	if digest := ready.digest(s.pull.Commit); digest != d.waiting.Digest {
		d.waiting.Digest = digest
		d.waiting.ReadyAt = s.now
	}
	if left := remaining(d.waiting.ReadyAt, settleFor, s.now); left > 0 {
		d.again = left
		return d
	}
	d.waiting = Waiting{}
	d.takeComments(ready.comments)
	d.takeFailures(ready.failed)
	if ready.conflict {
		d.takeConflict(s.pull)
	}
	return d
}

// catchUp forgets what a new head, a clean merge or a person's message has made obsolete.
func (d *decision) catchUp(s sight) {
	if s.pull.Commit != d.dealt.Commit {
		d.dealt.Commit = s.pull.Commit
		d.dealt.Failed = nil
		d.waiting = Waiting{}
	}
	if s.pull.Mergeable == forge.Clean {
		d.dealt.Conflict = Tips{}
	}
	if s.heard != d.dealt.Heard {
		d.dealt.Heard = s.heard
		d.dealt.Tries, d.dealt.Conflicts, d.dealt.Reviews = 0, 0, 0
	}
}

// readyFailures lists the new failures at the head, unless they are to wait for checks that still run.
func (d *decision) readyFailures(s sight) (failed []forge.Check) {
	pending := false
	for _, c := range s.checks {
		switch {
		case c.State == forge.Pending:
			pending = true
		case c.State == forge.Failed && !slices.Contains(d.dealt.Failed, c.Name) && !c.UpdatedAt.Before(s.since):
			failed = append(failed, c)
		}
	}
	if len(failed) == 0 {
		d.waiting.FailedAt = time.Time{}
		return nil
	}
	if d.waiting.FailedAt.IsZero() {
		d.waiting.FailedAt = s.now
	}
	if left := remaining(d.waiting.FailedAt, pendingFor, s.now); pending && left > 0 {
		d.again = left
		return nil
	}
	return failed
}

// newConflict takes a conflict for the one that was dealt with until both branches have moved, since a merge that
// worked may never be seen before the base moves again.
func (d *decision) newConflict(pull forge.PullRequest) bool {
	known := d.dealt.Conflict
	bothMoved := pull.Commit != known.Head && pull.BaseCommit != known.Base
	return pull.Mergeable == forge.Conflicts && (known == Tips{} || bothMoved)
}

func (d *decision) takeComments(comments []forge.Comment) {
	if len(comments) == 0 {
		return
	}
	d.dealt.Reviews++
	switch {
	case d.dealt.Reviews <= maxReviews:
		d.turn.comments = comments
		// A person is at work on the pull request.
		d.dealt.Tries, d.dealt.Conflicts = 0, 0
	case d.dealt.Reviews == maxReviews+1:
		d.unheeded = comments
		d.tell.comments = comments
	default:
		d.unheeded = comments
	}
}

func (d *decision) takeFailures(failed []forge.Check) {
	if len(failed) == 0 {
		return
	}
	d.dealt.Failed = slices.Concat(d.dealt.Failed, checkNames(failed))
	d.dealt.Tries++
	switch {
	case d.dealt.Tries <= maxTries:
		d.turn.failed = failed
	case d.dealt.Tries == maxTries+1:
		d.tell.failed = failed
	}
}

func (d *decision) takeConflict(pull forge.PullRequest) {
	d.dealt.Conflict = Tips{Head: pull.Commit, Base: pull.BaseCommit}
	d.dealt.Conflicts++
	d.turn.conflict = d.dealt.Conflicts <= maxConflicts
	d.tell.conflict = d.dealt.Conflicts == maxConflicts+1
}

// remaining is what is left of a wait. A wait is over if the clock has been set back to before it began.
func remaining(began time.Time, wait time.Duration, now time.Time) time.Duration {
	if now.Before(began) {
		return 0
	}
	return max(began.Add(wait).Sub(now), 0)
}

func checkNames(checks []forge.Check) (names []string) {
	for _, c := range checks {
		names = append(names, c.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
