package github_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/test/emulatetest"
	"parley/test/forgetest"
	"parley/test/sandboxtest"
	st "parley/test/surfacetest"
)

const owner, name = emulatetest.Owner, emulatetest.Name

// emulated is an app that listens to the emulator.
type emulated struct {
	*testing.T
	emulatetest.GitHub
	sink *st.Sink
}

// The emulator has no git, diffs, GraphQL, statuses, reactions, replies, revocation or list of deliveries.
func TestFORGE21TheAdapterWorksWithAGitHubThatOthersWrote(t *testing.T) {
	e := emulated{T: t, GitHub: emulatetest.Start(t)}
	found, err := e.App.Check(t.Context(), nil)
	e.must(err)
	e.same("what doctor finds", found, "@echo")

	e.sink = st.ListenReal(t, e.App)
	e.answersAMention()
	pull := e.opensAPullRequest()
	e.reviewsAndIsReviewed(pull)
	e.readsAndReportsChecks(pull)
	e.merges(pull)
}

func (e emulated) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e emulated) same(what string, got, want any) {
	e.Helper()
	if !reflect.DeepEqual(got, want) {
		e.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// heard waits for the delivery of a new post with some text.
func (e emulated) heard(text string) (found chat.Inbound) {
	e.Helper()
	sandboxtest.Eventually(e, text+" is delivered", func() bool {
		for _, m := range e.sink.Take() {
			if m.Kind == chat.Post && strings.Contains(m.Text, text) {
				found = m
				return true
			}
		}
		return false
	})
	return found
}

func (e emulated) answersAMention() {
	ctx, began := e.Context(), time.Now()
	request := gh.CreateIssueRequest{Title: "The walrus crashes", Body: new("@echo mend it"), Labels: []string{"bug"}}
	_, _, err := e.Ana.Issues.Create(ctx, owner, name, request)
	e.must(err)
	m := e.heard("mend it")
	e.same("the mention", m.Mentions, []chat.PersonID{"app/echo"})
	e.same("its place", m.Place, chat.Place{Name: "acme/app#1", Private: true})
	sender, err := e.App.Person(ctx, m.Address, m.Sender)
	e.must(err)
	e.same("its sender", fmt.Sprint(sender.Name, " writes: ", sender.Member), "ana writes: true")

	id, err := e.App.Post(ctx, m.Address, "key", chat.View{Body: "On it."})
	e.must(err)
	e.same("who has answered", e.heard("On it.").Sender.ID, chat.PersonID("app/echo"))
	again, err := e.App.Find(ctx, m.Address, "key", began)
	e.must(err)
	e.same("the answer, found by its key", again, id)
	e.must(e.App.Edit(ctx, m.Address, id, chat.View{Body: "Mended."}))
	history, err := e.App.History(ctx, m.Address, time.Time{})
	e.must(err)
	e.same("the thread", len(history), 2)
	e.same("the edited answer", history[len(history)-1].Text, "Mended.")

	issue, err := e.App.Issue(ctx, forge.Item{Repository: e.URL, Number: 1})
	e.must(err)
	e.same("the issue", fmt.Sprint(issue.Title, issue.Labels, issue.State), "The walrus crashes[bug]open")
	page, err := e.App.Search(ctx, e.URL, forge.Query{State: forge.Open, Labels: []string{"bug"}}, 1)
	e.must(err)
	if len(page.Items) != 1 || page.Items[0].Link != issue.Link {
		e.Errorf("a search finds %+v", page.Items)
	}
}

// commit adds a file on a new branch.
func (e emulated) commit(branch string) (id string) {
	ctx := e.Context()
	trunk, _, err := e.Ana.Git.GetRef(ctx, owner, name, "heads/"+forgetest.Trunk)
	e.must(err)
	_, _, err = e.Ana.Git.CreateRef(ctx, owner, name, gh.CreateRef{Ref: "refs/heads/" + branch, SHA: *trunk.Object.SHA})
	e.must(err)
	file := &gh.RepositoryContentFileOptions{Message: new("Mend it"), Content: []byte("mended\n"), Branch: &branch}
	made, _, err := e.Ana.Repositories.CreateFile(ctx, owner, name, "fix.txt", file)
	e.must(err)
	return made.GetSHA()
}

func (e emulated) opensAPullRequest() forge.PullRequest {
	ctx, commit := e.Context(), e.commit("fix")
	token, err := e.App.IssueToken(ctx, e.URL, true)
	e.must(err)
	e.same("the token for git is an installation's", strings.HasPrefix(token, "ghs_"), true)
	author, err := e.App.Committer(ctx, e.URL)
	e.must(err)
	_, address, _ := strings.Cut(author.Email, "+")
	e.same("the committer", address, "echo[bot]@users.noreply.github.invalid")

	opened, err := e.App.OpenPullRequest(ctx, e.URL, forge.NewPullRequest{Title: "Old", Head: "fix"})
	e.must(err)
	update := forge.Update{Title: new("Mend it"), Text: &chat.View{Body: "Fixes #1"}}
	e.must(e.App.UpdatePullRequest(ctx, opened.Item, update))
	pull, err := e.App.PullRequest(ctx, opened.Item)
	e.must(err)
	e.same("the pull request", []string{pull.Title, pull.Body, pull.Author.Name, pull.Head, pull.Base, pull.Commit},
		[]string{"Mend it", "Fixes #1", "echo[bot]", "fix", forgetest.Trunk, commit})
	e.same("it is a fork's", pull.Fork, false)
	return pull
}

func (e emulated) reviewsAndIsReviewed(pull forge.PullRequest) {
	ctx, number := e.Context(), int(pull.Number)
	request := &gh.PullRequestReviewRequest{Event: new("REQUEST_CHANGES"), Body: new("@echo add a test")}
	_, _, err := e.Ana.PullRequests.CreateReview(ctx, owner, name, number, request)
	e.must(err)
	m := e.heard("add a test")
	e.same("the work under review", []string{m.Work.Branch, m.Work.Base, m.Work.Commit},
		[]string{pull.Head, pull.Base, pull.Commit})
	comment := gh.CreatePullRequestCommentRequest{Body: "Why?", CommitID: pull.Commit, Path: "fix.txt", Line: new(1)}
	_, _, err = e.Ana.PullRequests.CreateComment(ctx, owner, name, number, comment)
	e.must(err)
	about := e.heard("Why?").About
	e.same(about+" names its place", strings.Contains(about, "fix.txt") && strings.Contains(about, "line 1"), true)

	review := forge.NewReview{Key: "key", Commit: pull.Commit, Text: chat.View{Body: "Done."}}
	for range 2 {
		_, err = e.App.Review(ctx, pull.Item, review)
		e.must(err)
	}
	page, err := e.App.Reviews(ctx, pull.Item, 1)
	e.must(err)
	var reviews []string
	for _, r := range page.Items {
		reviews = append(reviews, fmt.Sprint(r.Author.Name, " ", r.Verdict, ": ", strings.TrimSpace(r.Body)))
	}
	e.same("the reviews", reviews, []string{"ana changes_requested: @echo add a test", "echo[bot] commented: Done."})
}

func (e emulated) readsAndReportsChecks(pull forge.PullRequest) {
	ctx := e.Context()
	report := forge.Report{Commit: pull.Commit, Name: "review", State: forge.Failed, Summary: "It lacks a test"}
	e.must(e.App.Report(ctx, e.URL, report))
	runs, _, err := e.Ana.Checks.ListCheckRunsForRef(ctx, owner, name, pull.Commit, nil)
	e.must(err)
	if len(runs.CheckRuns) != 1 {
		e.Fatalf("the commit has the check runs %v", runs.CheckRuns)
	}
	run := runs.CheckRuns[0]
	e.same("the report", run.GetName()+": "+run.GetConclusion(), "review: failure")
	var log strings.Builder
	e.must(e.App.Log(ctx, e.URL, fmt.Sprint("run-", run.GetID()), &log))
	e.same("its output", log.String(), "It lacks a test\n")
	sandboxtest.Eventually(e, "the check's result is delivered", func() bool {
		return slices.Contains(e.sink.Changes(), forge.Change{Repository: e.URL + ".git", Commit: pull.Commit})
	})
}

func (e emulated) merges(pull forge.PullRequest) {
	ctx := e.Context()
	if e.App.Merge(ctx, pull.Item, forge.Merge{Commit: pull.BaseCommit, Method: "squash"}) == nil {
		e.Error("a commit that is not the head was merged")
	}
	e.must(e.App.Merge(ctx, pull.Item, forge.Merge{Commit: pull.Commit, Method: "squash"}))
	merged, err := e.App.PullRequest(ctx, pull.Item)
	e.must(err)
	e.same("the state", merged.State, forge.Merged)
}
