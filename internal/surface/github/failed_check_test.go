package github_test

import (
	"fmt"
	"testing"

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
