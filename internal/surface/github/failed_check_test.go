package github_test

import (
	"fmt"
	"slices"
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	gh "parley/test/githubtest"
	"parley/test/surfacetest"
)

func TestEVENT4ACommitOnSeveralBranchesCountsForTheOneThatCINames(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		commit := w.Push(gh.Ana, "fix", "a")
		// Ben fast-forwards the default branch, and proposes that for a release.
		w.Open(gh.Issue{By: gh.Ben, Branch: "trunk", Base: "release", Commit: commit})
		w.SetCheck(gh.Check{Commit: commit, Name: "test", State: "failure"})
		status := sink.Occurrences[len(sink.Occurrences)-1]
		if status.Branch != "trunk" {
			t.Errorf("a status names the branch %q", status.Branch)
		}
		for named, want := range map[string]string{
			"trunk": "trunk ben 1", "fix": "fix ana 0", "a-forks-branch": "fix ana 0",
		} {
			origin, err := w.app.Trace(t.Context(), status.Post.Work.URL, commit, named)
			if got := fmt.Sprint(origin.Branch, " ", origin.By.Name, " ", origin.Pull); got != want || err != nil {
				t.Errorf("for %q, got %s, %v; want %s", named, got, err, want)
			}
		}
	})
}

func TestEVENT4TriggersAreToldOfWhatTheListOfChecksCallsFailed(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		commit := w.Push(gh.Ana, "fix", "a")
		for _, state := range []string{"success", "failure", "cancelled", "timed_out", "skipped", "action_required"} {
			w.SetCheck(gh.Check{Commit: commit, Name: state, State: state, By: gh.Actions})
		}
		var told, listed []string
		for _, o := range sink.Occurrences {
			if o.Kind == chat.FailedCheck {
				told = append(told, o.Check)
			}
		}
		checks, err := w.app.Checks(t.Context(), sink.Occurrences[0].Post.Work.URL, commit)
		for _, c := range checks {
			if c.State == forge.Failed {
				listed = append(listed, c.Name)
			}
		}
		want := []string{"failure", "timed_out", "action_required"}
		if !slices.Equal(told, want) || !slices.Equal(listed, want) || err != nil {
			t.Errorf("triggers were told of %v, and the list has %v: %v", told, listed, err)
		}
	})
}
