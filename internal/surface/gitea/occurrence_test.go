package gitea_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/gitea"
	"parley/test/forgetest"
	"parley/test/giteatest"
)

func TestGITEA7APullRequestsEventsReachTriggersInGitHubsWords(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	since := time.Now()
	pull, first := w.openPull("It mends<!-- hidden --> it")
	opened := w.occurrence("pull_request", "opened")
	same(t, "opened", []string{opened.Repository, opened.Branch, opened.Login, opened.Post.Work.Commit},
		[]string{w.Owner + "/" + w.Name, forgetest.Trunk, "ana", first})
	if !strings.HasSuffix(opened.Post.About, "/pulls/1\n\nIt mends it") {
		t.Errorf("it is about %q", opened.Post.About)
	}
	paths, err := w.app.Paths(t.Context(), opened)
	must(t, err)
	same(t, "its paths", paths, []string{"a.txt"})

	bug := w.Label("bug")
	_, _, err = w.As(ana).AddIssueLabels(w.Owner, w.Name, pull, sdk.IssueLabelsOption{Labels: []int64{bug}})
	must(t, err)
	same(t, "labeled", w.occurrence("pull_request", "labeled").Labels, []string{"bug"})
	_, err = w.As(ana).DeleteIssueLabel(w.Owner, w.Name, pull, bug)
	must(t, err)
	same(t, "unlabeled", w.occurrence("pull_request", "unlabeled").Labels, []string{"bug"})
	for _, draft := range []bool{true, false} {
		must(t, w.app.UpdatePullRequest(t.Context(), w.item(pull), forge.Update{Draft: &draft}))
	}
	w.occurrence("pull_request", "converted_to_draft")
	same(t, "the app is a bot", w.occurrence("pull_request", "ready_for_review").Post.Sender.Bot, true)

	// A delivery lists five commits at most.
	last := w.Git(ana, "for n in 1 2 3 4 5 6 7; do touch $n.txt; git add .; git commit -qm \"Add $n\"; done\n"+
		"git push -q origin HEAD:fix 2>/dev/null; git rev-parse HEAD")
	push := await(w, "the push", w.sink.Happenings, func(o chat.Occurrence) bool {
		return o.Kind == "push" && o.Post.Work.Commit == last
	})
	same(t, "the push's paths", slices.Compact(slices.Sorted(slices.Values(push.Paths))),
		strings.Fields("1.txt 2.txt 3.txt 4.txt 5.txt 6.txt 7.txt"))
	if push.Branch != "fix" || push.Login != "ana" || !strings.HasSuffix(strings.TrimSpace(push.Post.About), "Add 7") {
		t.Errorf("the push is %+v", push)
	}
	same(t, "the new head", w.occurrence("pull_request", "synchronize").Post.Work.Commit, last)

	before := len(w.sink.Changes())
	w.Review(ana, pull, forgetest.Review{Comments: []forgetest.LineComment{onLine(1, "Why?")}})
	w.message("Why?")
	same(t, "a review's change", slices.Contains(w.sink.Changes()[before:],
		forge.Change{Repository: w.URL() + ".git", Number: pull}), true)
	w.Merge(ana, pull)
	same(t, "the branch after a merge", w.occurrence("pull_request", "closed").Post.Work.Branch, "")
	w.change(forge.Change{Branch: forgetest.Trunk})

	// A trigger fires once for a key.
	live := w.sink.Happenings()
	restarted := runApp(t, w.Host)
	restarted.catchUp(since)
	same(t, "events in a catch-up", len(restarted.sink.Happenings()), 3)
	for _, o := range restarted.sink.Happenings() {
		if !slices.ContainsFunc(live, func(was chat.Occurrence) bool { return was.Key == o.Key }) {
			t.Errorf("a catch-up gives %q a new key", o.Action)
		}
	}
}

func (w world) failures() (names []string) {
	for _, o := range w.sink.Happenings() {
		if o.Kind == chat.FailedCheck {
			names = append(names, o.Check)
		}
	}
	slices.Sort(names)
	return names
}

func TestGITEA8AFailedStatusIsToldAndTracedToItsPush(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// The commit says that it is Eve's.
	commit := w.Git(ana, "git fetch -q origin trunk; git checkout -q FETCH_HEAD\n"+
		"git commit -q --allow-empty -m Fix --author 'eve <eve@example.com>'\n"+
		"git push -q origin HEAD:refs/heads/fix 2>/dev/null; git rev-parse HEAD")
	pull := w.OpenPull(ana, forgetest.Pull{Title: "A fix", Head: "fix"})

	must(t, w.app.Report(t.Context(), w.URL(), forge.Report{Commit: commit, Name: "own", State: forge.Failed}))
	w.SetCheck(forgetest.Check{Commit: commit, Name: "lint", State: forge.Passed})
	w.change(forge.Change{Commit: commit})
	for _, name := range []string{"test", "build"} {
		w.SetCheck(forgetest.Check{Commit: commit, Name: name, State: forge.Failed})
		eventually(t, name, func() bool { return slices.Contains(w.failures(), name) })
	}
	same(t, "failures", w.failures(), []string{"build", "test"})
	same(t, "their commit", w.occurrence(chat.FailedCheck, "").Post.Work, chat.Work{URL: w.URL() + ".git", Commit: commit})

	var origin forge.Origin
	eventually(t, "the push in the feed", func() bool {
		var err error
		origin, err = w.app.Trace(t.Context(), w.URL(), commit, "")
		must(t, err)
		return origin.Branch != ""
	})
	pusher := chat.Person{ID: w.PersonID(ana), Name: "ana"}
	same(t, "its origin", origin, forge.Origin{Branch: "fix", By: pusher, Pull: pull})
	origin, err := w.app.Trace(t.Context(), w.URL(), strings.Repeat("a", 40), "fix")
	must(t, err)
	same(t, "the origin of no commit", origin, forge.Origin{})
}

func TestGITEA8AJobOfActionsHasItsLog(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	runner := w.NewRunner()
	commit := w.Push(ana, forgetest.Commit{Files: map[string]string{".gitea/workflows/ci.yml": giteatest.Workflow}})
	runner.Fail("JOB begins\nJOB has failed")
	runner.Fail("JOB begins\nJOB has failed")
	want := []string{"ci / lint (push)", "ci / test (push)"}
	eventually(t, "both failures", func() bool { return slices.Equal(slices.Compact(w.failures()), want) })

	checks, err := w.app.Checks(t.Context(), w.URL(), commit)
	must(t, err)
	same(t, "checks", len(checks), 2)
	wantLogs := func(app *gitea.App) {
		for _, c := range checks {
			var log strings.Builder
			// The job's own event may come after its status's.
			eventually(t, "a log", func() bool { return app.Log(t.Context(), w.URL(), c.ID, &log) == nil })
			job := strings.Fields(c.Name)[2]
			if !strings.HasSuffix(log.String(), fmt.Sprintln(job, "has failed")) || !strings.HasPrefix(c.Link, w.URL()) {
				t.Errorf("%+v has the log %q", c, log.String())
			}
		}
	}
	wantLogs(w.app)

	restarted := openApp(w.Server)
	if err := restarted.Log(t.Context(), w.URL(), checks[0].ID, io.Discard); !errors.Is(err, surface.ErrNoLog) {
		t.Errorf("a bot that has missed the job's events, and may not list runs, gets %v", err)
	}
	addTeam(t, w.Host, sdk.AccessModeAdmin, giteatest.Bot)
	wantLogs(restarted)
}
