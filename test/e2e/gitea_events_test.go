package e2e

import (
	"fmt"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	forges "parley/internal/domain/forge"
	"parley/internal/runtime/claude"
	"parley/test/forgetest"
	"parley/test/giteatest"
	"parley/test/scripted"
)

// giteaApp is an agent's key for an app that serves a repository's owner.
func giteaApp(host *giteatest.Host) string {
	app := host.App()
	return fmt.Sprintf("gitea: {url: %q, token: %q, webhook_secret: %s, accounts: [%s]}",
		app.URL, app.Token, app.WebhookSecret, host.Owner)
}

// onGitea starts a server whose agent has an app on a repository's Gitea. settings are the agent's other keys.
func onGitea(t *testing.T, host *giteatest.Host, settings string, script func(*scripted.Call)) *rig {
	r := newRig(t, claude.Name, setUp{script: script, agent: giteaApp(host) + "\n    " + settings})
	r.until("both apps listen", func() bool { return strings.Count(r.server.Log(), "msg=listening") == 2 })
	host.Hook(r.server.URL + "/gitea/echo/events")
	return r
}

// actAsReviewer comments on a line in a review's run, and only answers in any other.
func actAsReviewer(c *scripted.Call) {
	switch {
	case c.Messages[len(c.Messages)-1].Role == scripted.Tool:
		c.Say("Reviewed.")
	case strings.Contains(fmt.Sprint(c.Messages), "Look for bugs."):
		c.Tool("review_pull_request", `{"text":"One thing.","comments":[{"path":"a.txt","line":1,"text":"Misspelt."}]}`)
	default:
		c.Say("The cause is found.")
	}
}

func TestEVENT1EVENT2EVENT3AReviewAndAFailedCheckOnGitea(t *testing.T) {
	t.Parallel()
	host := giteatest.Start(t, giteatest.Options{}).NewHost("app")
	r := onGitea(t, host, "triggers: [{on: pull_request, review: true, text: Look for bugs.}, "+
		"{on: check_failed, comment: true, text: Find the cause.}]", actAsReviewer)

	commit := host.Push(forgetest.Ana, forgetest.Commit{Branch: "fix", Files: map[string]string{"a.txt": "borken\n"}})
	pull := host.OpenPull(forgetest.Ana, forgetest.Pull{Title: "A fix", Head: "fix"})
	for _, name := range []string{"lint", "unit"} {
		host.SetCheck(forgetest.Check{Commit: commit, Name: name, State: forges.Failed, Summary: name + " broke"})
	}
	r.until("the review's check has passed", func() bool {
		statuses, _, err := host.Admin().ListStatuses(host.Owner, host.Name, commit, sdk.ListStatusesOption{})
		r.must(err)
		for _, status := range statuses {
			if status.Context == "echo review" && status.State == sdk.StatusSuccess {
				return true
			}
		}
		return false
	})
	posted := func() string { return fmt.Sprintf("%+v", host.Posts(pull)) }
	r.until("the failure has its answer", func() bool { return strings.Contains(posted(), "The cause is found.") })

	r.wantText(posted(), "One thing.", "Verdict:commented", "Misspelt.", "a.txt, line 1", "Reviewed.")
	r.wantText(fmt.Sprint(r.model.Requests()), "lint, unit failed on #1", "lint broke", "unit broke", commit)
	if calls := len(r.model.Requests()); calls != 3 {
		t.Errorf("the model had %d calls, want two for the review and one for both checks", calls)
	}
}

// Anyone who signs up can read this repository, though a visitor cannot.
func TestPULL10ATeamsThreadStaysOutOfARepositoryThatEveryAccountCanRead(t *testing.T) {
	t.Parallel()
	host := giteatest.Start(t, giteatest.Options{}).InOrg("labs", sdk.VisibleTypeLimited).NewHost("app")
	_, _, err := host.Admin().EditRepo(host.Owner, host.Name, sdk.EditRepoOption{Private: new(false)})
	if err != nil {
		t.Fatal(err)
	}
	r := onGitea(t, host, fmt.Sprintf("repos: [{url: %s.git}]", host.URL()), func(c *scripted.Call) {
		if strings.Contains(fmt.Sprint(c.Messages), "have commented on it") {
			c.Say("Confidential.")
			return
		}
		actAsEngineer(c)
	})

	r.settled(r.ask(askForRounding))
	pull := host.Pulls()[0]
	host.Review(forgetest.Ana, pull.Number, forgetest.Review{Body: "Why?"})
	r.until("the review is answered", func() bool { return len(host.Posts(pull.Number)) > 0 })
	r.wantText(host.Posts(pull.Number)[0].Body, "answered in the conversation")
	if strings.Contains(pull.Body, "slack.com") {
		t.Errorf("the description links to the thread: %s", pull.Body)
	}
}
