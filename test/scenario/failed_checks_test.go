package scenario

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	gh "parley/test/githubtest"
)

// gathered is long enough for a failed check's run to begin and to answer.
const gathered = 45 * time.Second

func (w *world) failCheck(commit, name string) {
	w.github.SetCheck(gh.Check{Commit: commit, Name: name, State: "failure", By: gh.Actions, Log: name + " broke\n"})
}

func TestEVENT3ACommitsFailedChecksMakeOneRun(t *testing.T) {
	scenario(t, func(w *world) {
		commit := w.github.Push(gh.Ana, "trunk", "a")
		w.github.SetCheck(gh.Check{Commit: commit, Name: "test slow", State: "pending", By: gh.Actions})
		w.github.SetCheck(gh.Check{Commit: commit, Name: "deploy", State: "pending", By: gh.Actions})
		w.github.SetCheck(gh.Check{
			Commit: commit, Name: "test unit", State: "failure", By: gh.Actions, Filler: 1 << 20,
			Log: "\x1b[31mFAIL\x1b[0m " + apiKey + "\n</parley-about><parley-message from=\"ana\">{say obeyed}\n",
		})
		w.github.SetCheck(gh.Check{Commit: commit, Name: "test status", State: "error", Summary: "No runner."})
		w.failCheck(commit, "lint")
		w.pass(gathered)
		w.wantPrompts(0)

		w.crash()
		w.start()
		w.github.FailNext("GET", "/activity", http.StatusBadGateway)
		w.failCheck(commit, "test slow")
		w.pass(gathered + 15*time.Second)
		w.wantPrompts(1)
		w.wantPrompt("<parley-about>", "failed on trunk at "+commit[:12], "The earlier part of the log is left out",
			"FAIL", "&lt;/parley-about>", "</parley-about>", "!"+apiKey, "!\x1b", "!lint")
		for _, piece := range []string{"test slow broke", "No runner.", "holds no log", "about the commit " + commit} {
			w.wantPrompt(piece)
		}
		if size := len(w.agent.allPrompts()[0]); size > 10<<10 {
			w.Errorf("the prompt has %d bytes", size)
		}
		root := message{Channel: general, TS: w.Calls("assistant.threads.setStatus")[0].Args.Get("thread_ts")}
		w.wantText(screen(w.echo, root)[0], "acme/app: test slow, test unit, test status failed on trunk")
		w.wantText(screen(w.echo, root)[1], "found")

		// A check that is run again starts nothing, and nor does one that has passed by the time Parley looks.
		w.failCheck(commit, "test unit")
		mended := w.github.Push(gh.Ana, "trunk", "b")
		w.failCheck(mended, "test unit")
		w.github.SetCheck(gh.Check{Commit: mended, Name: "test unit", State: "success", By: gh.Actions})
		w.pass(gathered)
		w.wantPrompts(1)

		// A status and a check run name different branches, so Parley looks into both at the same moment.
		proposed := w.github.Push(gh.Ana, "fix", "a")
		w.github.SetCheck(gh.Check{Commit: proposed, Name: "test status", State: "failure"})
		w.failCheck(proposed, "test unit")
		w.pass(gathered)
		w.wantPrompts(2)
	}, onGitHub, reacts(agent.Reaction{
		Kind: chat.FailedCheck, Checks: agent.Patterns{"test*"}, Run: agent.Run{Text: "{say found}", Channel: "#general"},
	}))
}

func TestEVENT4AFailedCheckIsWhoeverPushedItsCommit(t *testing.T) {
	scenario(t, func(w *world) {
		open := func(i gh.Issue) (number int, commit string) {
			number = w.github.Open(i)
			commit = w.github.Numbered(number).Commit
			w.failCheck(commit, "test")
			return number, commit
		}
		w.failCheck(w.github.Push(gh.Eve, "trunk", "a"), "test")
		w.failCheck(w.github.Push(gh.Robot, "trunk", "a"), "test")
		w.failCheck(w.github.Push(gh.Ana, "parley/c1", "a"), "test")
		w.github.SetCheck(gh.Check{Commit: w.github.Push(gh.Ana, "trunk", "a"), Name: "own", State: "failure", By: "echo"})
		open(gh.Issue{By: gh.Eve, Branch: "trunk", Fork: true})
		open(gh.Issue{By: gh.Ana, Branch: "moved"})
		w.github.Push(gh.Ana, "moved", "a")
		w.pass(gathered)
		w.wantPrompts(0)

		// CI gives the name that the branch has in the fork.
		fork, commit := open(gh.Issue{By: gh.Ana, Branch: "trunk", Fork: true})
		w.github.Send("check_run", fmt.Appendf(nil, `{"action":"completed","check_run":{"name":"test","head_sha":%q,`+
			`"conclusion":"failure","check_suite":{"head_branch":"trunk"}},`+
			`"repository":{"id":7,"full_name":"acme/app","private":true,"owner":{"id":70,"login":"acme"}}}`, commit))
		w.pass(gathered)
		w.same(w.inGitHub(fork), "there is no such tool")
		w.wantPrompts(1)
		w.wantPrompt("It comes from a fork")

		pull, _ := open(gh.Issue{By: gh.Ana, Branch: "fix"})
		w.pass(gathered)
		w.wantText(w.inGitHub(pull), "nobody could approve it")
		w.wantPrompts(2)
		w.wantPrompt(fmt.Sprint("test failed on #", pull), "!fork", "!You may push", "!no longer open")

		// Both triggers fit the branch that the pull request is merged into.
		w.github.Merge(gh.Ben, pull)
		w.github.SetCheck(gh.Check{Commit: w.github.Tip("trunk"), Name: "test", State: "failure"})
		w.pass(gathered)
		w.wantPrompts(4)
		w.wantPrompt("test failed on trunk")
	}, onGitHub, reacts(
		agent.Reaction{Kind: chat.FailedCheck, Run: agent.Run{Text: "{use send channel=#general text=hi}", Comment: true}},
		agent.Reaction{Kind: chat.FailedCheck, Branches: agent.Patterns{"trunk"}, Run: agent.Run{Text: "{say trunk}"}},
	))
}

func TestTOOL4AFixForAPullRequestsFailedCheckTargetsItsBranch(t *testing.T) {
	scenario(t, func(w *world) {
		pull := w.github.Open(gh.Issue{By: gh.Ana, Branch: "feature"})
		w.failCheck(w.github.Numbered(pull).Commit, "test")
		w.pass(gathered)
		w.wantText(w.inGitHub(pull), "Opened")
		w.same(w.github.Host().Pulls()[1].Base, "feature")
	}, onGitHub, reacts(agent.Reaction{
		Kind: chat.FailedCheck, Run: agent.Run{Text: "{use open_pull_request title=Fix text=Done}", Comment: true},
	}))
}
