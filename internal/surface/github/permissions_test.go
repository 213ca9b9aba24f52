package github_test

import (
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/github"
	gh "parley/test/githubtest"
	st "parley/test/surfacetest"
)

// proposed opens a pull request as Ana, and gives it with its head.
func proposed(f *front) (pull forge.Item, head string) {
	number := f.Open(gh.Issue{By: gh.Ana, Branch: "fix", Files: []string{"main.go"}})
	return forge.Item{Repository: f.url, Number: int64(number)}, f.Numbered(number).Commit
}

func TestFORGE16AnAppWithOnlyTheRequiredPermissionsWorksAndIsToldWhatItLacks(t *testing.T) {
	fronted(t, func(t *testing.T, f *front, _ *st.Sink) {
		ctx := t.Context()
		pull, head := proposed(f)
		f.With(func() {
			f.Granted = map[string]string{"metadata": "read", "contents": "write", "issues": "write", "pull_requests": "write"}
			f.Events = []string{"issue_comment", "pull_request_review", "pull_request_review_comment"}
		})
		if _, err := f.app.PullRequest(ctx, pull); err != nil {
			t.Error(err)
		}
		_, checks := f.app.Checks(ctx, f.url, head)
		report := f.app.Report(ctx, f.url, forge.Report{Commit: head, Name: "review", State: forge.Passed})
		_, workflows := f.app.IssueWorkflowToken(ctx, f.url)
		for want, err := range map[string]error{
			"checks (read), statuses (read)": checks, "checks (write)": report, "workflows (write)": workflows,
		} {
			if err == nil || surface.Classify(err).Fault != surface.Refused || !strings.Contains(err.Error(), want) {
				t.Errorf("without %s: %v", want, err)
			}
		}
		if asked := len(f.seen(minting)); asked != 1 {
			t.Errorf("%d tokens were asked for", asked)
		}
		const advice = "@echo; to follow pull requests, add the permissions actions (read), checks (write), " +
			"statuses (read); to follow pull requests, subscribe to the events check_run, issues, pull_request, push, status"
		if found, err := f.app.Check(ctx, nil); err != nil || found != advice {
			t.Errorf("doctor says %q, %v", found, err)
		}

		// What is accepted counts at once.
		f.With(func() { f.Granted, f.Events = github.Permissions(), github.Events() })
		if _, err := f.app.Checks(ctx, f.url, head); err != nil {
			t.Error(err)
		}
		if found, err := f.app.Check(ctx, nil); err != nil || found != "@echo" {
			t.Errorf("of an app from the manifest, doctor says %q, %v", found, err)
		}

		f.always("GET /app/installations", st.OK(`[{"account":{"id":70,"login":"acme"},"permissions":
			{"contents":"write","issues":"write","pull_requests":"write","checks":"read","statuses":"read"}}]`))
		const waiting = "@echo; acme has yet to accept the permissions actions (read), checks (write)"
		if found, err := f.app.Check(ctx, nil); err != nil || found != waiting {
			t.Errorf("doctor says %q, %v", found, err)
		}

		f.With(func() { f.Granted["contents"] = "read" })
		if _, err := f.app.Check(ctx, nil); err == nil || !strings.Contains(err.Error(), "contents (write)") {
			t.Errorf("doctor says %v", err)
		}
	})
}

func TestFORGE16EachKindOfWorkHasNoMoreThanItNeeds(t *testing.T) {
	fronted(t, func(t *testing.T, f *front, _ *st.Sink) {
		ctx := t.Context()
		pull, head := proposed(f)
		f.SetCheck(gh.Check{Commit: head, Name: "test", State: "failure", By: gh.Actions, Log: "FAIL"})
		granted := func(err error) string {
			if err != nil {
				t.Fatal(err)
			}
			calls := f.seen(minting)
			levels := calls[len(calls)-1].Get("permissions").Map()
			var all []string
			for _, name := range slices.Sorted(maps.Keys(levels)) {
				all = append(all, name+":"+levels[name].Str)
			}
			return strings.Join(all, " ")
		}
		var got []string
		_, err := f.app.Review(ctx, pull, forge.NewReview{Commit: head, Text: chat.View{Body: "Fine."}})
		got = append(got, granted(err))
		checks, err := f.app.Checks(ctx, f.url, head)
		got = append(got, granted(err))
		got = append(got, granted(f.app.Log(ctx, f.url, checks[0].ID, io.Discard)))
		got = append(got, granted(f.app.Report(ctx, f.url, forge.Report{Commit: head, Name: "a", State: forge.Pending})))
		got = append(got, granted(f.app.Merge(ctx, pull, forge.Merge{Commit: head, Method: "merge"})))
		want := []string{
			"contents:read issues:write pull_requests:write", "checks:read statuses:read", "actions:read", "checks:write",
			"contents:write pull_requests:write",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}
