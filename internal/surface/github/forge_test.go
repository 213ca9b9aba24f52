package github_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	gh "parley/test/githubtest"
	st "parley/test/surfacetest"
)

func TestFORGE14EveryKindOfWriteThatComesTooQuicklyIsThrottled(t *testing.T) {
	fronted(t, func(t *testing.T, f *front, _ *st.Sink) {
		ctx := t.Context()
		pull, head := proposed(f)
		f.Push(gh.App, "other", "b.go")
		f.Comment(int(pull.Number), gh.Comment{By: gh.Ana, Path: "main.go", Last: 1, Body: "Why?"})
		lines, err := f.app.LineComments(ctx, pull, 1)
		if err != nil {
			t.Fatal(err)
		}
		text := chat.View{Body: "Text."}
		for name, write := range map[string]func() error{
			"a reply": func() error {
				_, err := f.app.Post(ctx, lines.Items[0].Address, "key", text)
				return err
			},
			"a review": func() error {
				_, err := f.app.Review(ctx, pull, forge.NewReview{Key: "key", Commit: head, Text: text})
				return err
			},
			"a pull request": func() error {
				_, err := f.app.OpenPullRequest(ctx, f.url, forge.NewPullRequest{Title: "T", Head: "other", Text: text})
				return err
			},
		} {
			f.ThrottleWith422()
			if err := write(); err == nil || surface.Classify(err).Fault != surface.Throttled {
				t.Errorf("%s: %v", name, err)
			}
			if err := write(); err != nil {
				t.Errorf("%s, later: %v", name, err)
			}
		}
		for problem, want := range map[string]surface.Fault{
			`{"type":"UNPROCESSABLE","message":"was submitted too quickly"}`: surface.Throttled,
			`{"type":"RATE_LIMITED","message":"API rate limit exceeded"}`:    surface.Throttled,
			`{"message":"Something went wrong while executing your query."}`: surface.Outage,
			`{"type":"FORBIDDEN","message":"Resource not accessible"}`:       surface.Refused,
		} {
			f.always("POST /graphql", st.Answer{Body: []byte(`{"data":null,"errors":[` + problem + `]}`)})
			err := f.app.UpdatePullRequest(ctx, pull, forge.Update{Draft: new(true)})
			if err == nil || surface.Classify(err).Fault != want {
				t.Errorf("%s gives %v", problem, err)
			}
		}
	})
}

func TestFORGE15ARepositoryIsFollowedToItsNewNameWithinTheAccountsThatAreServed(t *testing.T) {
	fronted(t, func(t *testing.T, f *front, _ *st.Sink) {
		ctx := t.Context()
		pull, _ := proposed(f)
		f.Install("acme-labs")
		f.Install("stranger")
		f.app.Accounts = []string{"acme-labs"}
		before, err := f.app.PullRequest(ctx, pull)
		if err != nil {
			t.Fatal(err)
		}
		for i, name := range []string{"acme/shop", "acme-labs/shop"} {
			time.Sleep(time.Minute)
			f.Rename(name)
			if got, err := f.app.PullRequest(ctx, pull); err != nil || got.Repository != f.Options.URL+"/"+name {
				t.Errorf("in %s it is %+v, %v", name, got.Item, err)
			}
			_, err := f.app.Post(ctx, before.Address, name, chat.View{Body: name})
			if got := f.Answers(int(pull.Number)); err != nil || len(got) != i+1 {
				t.Errorf("in %s the answers are %q, %v", name, got, err)
			}
			if found, err := f.app.Search(ctx, f.url, forge.Query{Pulls: true}, 1); err != nil || len(found.Items) != 1 {
				t.Errorf("in %s a search finds %+v, %v", name, found, err)
			}
			if token, err := f.app.IssueToken(ctx, f.url, true); err != nil || !f.Grants(token, true) {
				t.Errorf("in %s git gets no token: %v", name, err)
			}
		}
		time.Sleep(time.Minute)
		f.Rename("stranger/shop")
		minted := f.Minted()
		if _, err := f.app.PullRequest(ctx, pull); err == nil || !strings.Contains(err.Error(), "github.accounts") {
			t.Errorf("a stranger's repository gives %v", err)
		}
		if f.Minted() != minted {
			t.Error("a token was minted for a stranger's repository")
		}
	})
}

func TestFORGE17ASearchIsOfWordsAndItsResultsAreChecked(t *testing.T) {
	fronted(t, func(t *testing.T, f *front, _ *st.Sink) {
		f.always("GET /search/issues", st.OK(`{"items":[
			{"number":1,"repository_url":"https://api.github.invalid/repos/acme/app-secrets"},
			{"number":2,"repository_url":"https://api.github.invalid/repos/Acme/App"},{"number":3}]}`))
		q := forge.Query{Text: "a\" OR repo:x/y\\\n“(org:z) -b", State: forge.Open, Labels: []string{"good first"}}
		found, err := f.app.Search(t.Context(), f.url, q, 1)
		if err != nil || len(found.Items) != 1 || found.Items[0].Item != (forge.Item{Repository: f.url, Number: 2}) {
			t.Errorf("found %+v, %v", found, err)
		}
		const want = `repo:acme/app is:issue state:open label:"good first" "a" "OR" "repo:x/y" "(org:z)" "-b"`
		if got := f.seen("GET /search")[0].URL.Query().Get("q"); got != want {
			t.Errorf("the query is %s", got)
		}
		_, err = f.app.Search(t.Context(), f.url, forge.Query{Labels: []string{`a" repo:x/y "`}}, 1)
		if err == nil || len(f.seen("GET /search")) != 1 {
			t.Errorf("a label with a quote gives %v", err)
		}
	})
}

func TestFORGE18JobsOfOneNameCountForEachWorkflowAndOnceForEachRerun(t *testing.T) {
	fronted(t, func(t *testing.T, f *front, _ *st.Sink) {
		_, head := proposed(f)
		job := func(id int, conclusion string) string {
			return fmt.Sprintf(`{"id":%d,"name":"build","status":"completed","conclusion":%q,
				"app":{"slug":"github-actions"},"check_suite":{"id":%d}}`, id, conclusion, 10*id)
		}
		jobs := strings.Join([]string{job(3, "success"), job(2, "failure"), job(1, "timed_out")}, ",")
		f.always("GET "+inRepo+"/commits/"+head+"/check-runs", st.Answer{Body: []byte(`{"check_runs":[` + jobs + `]}`)})
		f.always("GET "+inRepo+"/actions/runs", st.OK(`{"workflow_runs":[
			{"check_suite_id":30,"workflow_id":7,"event":"pull_request"},
			{"check_suite_id":20,"workflow_id":7,"event":"pull_request"},
			{"check_suite_id":10,"workflow_id":8,"event":"pull_request"}]}`))
		for _, c := range []struct {
			actions string
			want    []string
		}{
			{"", []string{"run-1 failed", "run-2 failed", "run-3 passed"}},
			{"read", []string{"run-1 failed", "run-3 passed"}},
		} {
			f.With(func() {
				f.Granted["actions"] = c.actions
				if c.actions == "" {
					delete(f.Granted, "actions")
				}
			})
			checks, err := f.app.Checks(t.Context(), f.url, head)
			var got []string
			for _, check := range checks {
				got = append(got, check.ID+" "+string(check.State))
			}
			if err != nil || !slices.Equal(got, c.want) {
				t.Errorf("with actions: %q, the checks are %q, %v", c.actions, got, err)
			}
		}
	})
}

func TestFORGE18ACheckThatHasNoJobsLogGivesItsOutput(t *testing.T) {
	fronted(t, func(t *testing.T, f *front, _ *st.Sink) {
		_, head := proposed(f)
		notes := slices.Repeat([]string{"unused"}, 101)
		f.SetCheck(gh.Check{Commit: head, Name: "lint", State: "failure", By: "linter", Summary: "Bad.", Annotations: notes})
		f.SetCheck(gh.Check{Commit: head, Name: "expired", State: "failure", By: gh.Actions, Summary: "It failed."})
		f.SetCheck(gh.Check{Commit: head, Name: "job", State: "failure", By: gh.Actions, Summary: "No.", Log: "FAIL\n"})
		f.SetCheck(gh.Check{Commit: head, Name: "silent", State: "failure", By: "linter"})
		f.SetCheck(gh.Check{Commit: head, Name: "status", State: "error", Summary: "Elsewhere."})
		want := map[string]string{
			"lint": "Bad.\n" + strings.Repeat("main.go:1: failure: unused\n", 101), "expired": "It failed.\n", "job": "FAIL\n",
		}
		checks, err := f.app.Checks(t.Context(), f.url, head)
		if err != nil || len(checks) != 5 {
			t.Fatal(checks, err)
		}
		for _, check := range checks {
			var log strings.Builder
			err := f.app.Log(t.Context(), f.url, check.ID, &log)
			if log.String() != want[check.Name] || errors.Is(err, surface.ErrNoLog) != (want[check.Name] == "") {
				t.Errorf("%s has %.80q, %v", check.Name, log.String(), err)
			}
		}
	})
}

func TestFORGE19APullRequestHasTheTipOfItsBase(t *testing.T) {
	fronted(t, func(t *testing.T, f *front, _ *st.Sink) {
		pull, _ := proposed(f)
		tip := f.Push(gh.Ana, "trunk", "other.go")
		if got, err := f.app.PullRequest(t.Context(), pull); err != nil || got.BaseCommit != tip {
			t.Errorf("the base is at %s and not %s, %v", got.BaseCommit, tip, err)
		}
	})
}

// enterprise serves the fake at Enterprise Server's paths, and at no others.
type enterprise struct{ *front }

func (e enterprise) RoundTrip(r *http.Request) (*http.Response, error) {
	path, rest := strings.CutPrefix(r.URL.Path, "/api/v3")
	if r.URL.Path == "/api/graphql" {
		path = "/graphql"
	} else if !rest || path == "/graphql" {
		e.T.Errorf("Enterprise Server has no %s", r.URL.Path)
	}
	moved := r.Clone(r.Context())
	moved.URL.Path, moved.URL.RawPath = path, ""
	resp, err := e.front.RoundTrip(moved)
	if err == nil && resp.Header.Get("Location") != "" {
		resp.Header.Set("Location", strings.Replace(resp.Header.Get("Location"), e.URL, e.URL+"/api/v3", 1))
	}
	return resp, err
}

func TestFORGE20EnterpriseServerHasItsOwnPathsAndAddresses(t *testing.T) {
	fronted(t, func(t *testing.T, f *front, _ *st.Sink) {
		pull, _ := proposed(f)
		f.Rename("acme/shop")
		options, env := f.Options, f.Env()
		options.URL, options.APIURL = "https://git.acme.invalid:8443", f.URL+"/api/v3"
		env.Transport = enterprise{f}
		app := options.Open(env).(surface.Forge)
		pull.Repository = options.URL + "/" + gh.Repository

		err := app.UpdatePullRequest(t.Context(), pull, forge.Update{Draft: new(true)})
		if err != nil || !f.Numbered(int(pull.Number)).Draft {
			t.Errorf("it is no draft: %v", err)
		}
		got, err := app.Committer(t.Context(), pull.Repository)
		id, address, _ := strings.Cut(got.Email, "+")
		if err != nil || address != "echo[bot]@users.noreply.git.acme.invalid" || id == options.AppID || id == "0" {
			t.Errorf("the committer is %+v, %v", got, err)
		}
	})
}
