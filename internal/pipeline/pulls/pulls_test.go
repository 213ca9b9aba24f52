package pulls

import (
	"slices"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/forge"
	"parley/internal/gateway/git"
	"parley/internal/store"
)

func TestPULL7WhichConversationsAreWoken(t *testing.T) {
	const app = "https://forge.example/acme/app.git"
	has := []git.Repo{{URL: app}}
	for _, c := range []struct {
		name         string
		conversation store.Conversation
		agent        agent.Agent
		want         bool
	}{
		{name: "by default", agent: agent.Agent{ID: "a", Repos: has}, want: true},
		{"by a pattern", store.Conversation{},
			agent.Agent{ID: "a", RepoPatterns: []git.Repo{{URL: "https://forge.example/acme/*"}}}, true},
		{name: "the repository was taken away", agent: agent.Agent{ID: "a"}},
		{name: "the agent leaves them", agent: agent.Agent{ID: "a", Repos: has, LeavesPulls: true}},
		{"the thread says on", store.Conversation{FollowPulls: store.On},
			agent.Agent{ID: "a", Repos: has, LeavesPulls: true}, true},
		{"the thread says off", store.Conversation{FollowPulls: store.Off}, agent.Agent{ID: "a", Repos: has}, false},
		{"a trigger's run", store.Conversation{OneShot: true, FollowPulls: store.On},
			agent.Agent{ID: "a", Repos: has}, false},
		{name: "not interactive", agent: agent.Agent{ID: "a", Repos: has, OneShot: true}},
		{name: "switched off", agent: agent.Agent{ID: "a", Repos: has, Disabled: true}},
	} {
		if got := followsTie(c.conversation, c.agent, store.Pull{Repository: app}); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestPULL3WhichCommentsMayAsk(t *testing.T) {
	for name, c := range map[string]struct {
		comment forge.Comment
		want    bool
	}{
		"on lines":                  {forge.Comment{Thread: "1", Body: "Why?"}, true},
		"a review":                  {forge.Comment{Verdict: forge.ChangesRequested, Body: "No."}, true},
		"a review with no words":    {forge.Comment{Verdict: forge.Approved, Body: " \n"}, false},
		"in a resolved thread":      {forge.Comment{Thread: "1", Body: "Why?", Resolved: true}, false},
		"a mention in such a one":   {forge.Comment{Thread: "1", Body: "Why?", Resolved: true, MentionsApp: true}, true},
		"talk on the timeline":      {forge.Comment{Body: "Nice."}, false},
		"a mention on the timeline": {forge.Comment{Body: "@echo why?", MentionsApp: true}, true},
		"a command":                 {forge.Comment{Body: "@echo !status", MentionsApp: true}, false},
	} {
		if got := mayAsk(c.comment); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestPULL9EachPlaceIsOwedOneAnswer(t *testing.T) {
	review, mention := forge.Comment{Verdict: forge.Commented}, forge.Comment{Verdict: forge.Commented, MentionsApp: true}
	first, second := forge.Comment{Thread: "1"}, forge.Comment{Thread: "2"}
	for _, c := range []struct {
		comments []forge.Comment
		want     []place
	}{
		{[]forge.Comment{review}, []place{timeline}},
		{[]forge.Comment{review, first, first, second}, []place{"1", "2"}},
		{[]forge.Comment{mention, first, {MentionsApp: true}}, []place{timeline, "1"}},
	} {
		if got := placesOf(c.comments); !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestPULL12AQuietTieIsDueLessOftenAndAClosedOneNever(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Unix(1e9, 0)
	for quiet, want := range map[time.Duration]time.Duration{
		-day: 5 * time.Minute, 0: 5 * time.Minute, 4 * time.Hour: time.Hour, 29 * day: 6 * time.Hour,
	} {
		if got := nextDue(forge.Open, now.Add(-quiet), now).Sub(now); got != want {
			t.Errorf("after %v it is due in %v, want %v", quiet, got, want)
		}
	}
	for _, due := range []store.Time{
		nextDue(forge.Merged, now, now), nextDue(forge.Closed, now, now), nextDue(forge.Open, now.Add(-31*day), now),
	} {
		if !due.IsZero() {
			t.Errorf("it is due at %v", due)
		}
	}
}

func TestLINE1WhatTheLineSays(t *testing.T) {
	open := forge.PullRequest{Issue: forge.Issue{State: forge.Open}}
	passed, pending, failed := forge.Check{State: forge.Passed}, forge.Check{State: forge.Pending},
		forge.Check{State: forge.Failed}
	spent := Progress{Dealt: Dealt{Tries: maxTries + 1}}
	for want, c := range map[string]struct {
		pull     forge.PullRequest
		checks   []forge.Check
		verdict  forge.Verdict
		progress Progress
	}{
		"Open":                  {pull: open, checks: []forge.Check{{State: forge.Neutral}}},
		"Draft":                 {pull: forge.PullRequest{Issue: open.Issue, Draft: true}},
		"Open · checks running": {pull: open, checks: []forge.Check{passed, pending}},
		"Open · checks failed":  {pull: open, checks: []forge.Check{passed, pending, failed}},
		"Open · checks failed · needs a person": {pull: open, checks: []forge.Check{failed}, progress: spent},
		"Open · checks passed · approved":       {open, []forge.Check{passed}, forge.Approved, spent},
		"Open · changes requested · conflicts":  {open, nil, forge.ChangesRequested, Progress{Conflicts: true}},
		"Open · conflicts · needs a person": {
			pull: open, progress: Progress{Conflicts: true, Dealt: Dealt{Conflicts: maxConflicts + 1}},
		},
		"Merged": {forge.PullRequest{Issue: forge.Issue{State: forge.Merged}}, []forge.Check{failed}, "", spent},
		"Closed": {pull: forge.PullRequest{Issue: forge.Issue{State: forge.Closed}, Draft: true}},
	} {
		if got := status(c.pull, c.checks, c.verdict, c.progress); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
