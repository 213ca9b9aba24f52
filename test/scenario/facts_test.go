package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/forge"
	"parley/internal/store"
	gh "parley/test/githubtest"
)

// mention has Ana ask the agent something on GitHub, and waits for the answer.
func (w *world) mention(number int, text string) string {
	w.Helper()
	w.github.Say(gh.Ana, number, "@echo "+text)
	return w.inGitHub(number)
}

// onIssue is the conversation in an issue of the first repository. No list has a private one.
func (w *world) onIssue(number int) store.Conversation {
	w.Helper()
	c, err := w.node.Store.FindConversation(w.Context(), store.FindConversationParams{
		Surface: "github", Channel: "7", Thread: fmt.Sprint(number), Agent: "echo",
	})
	w.must(err)
	return c
}

func TestFACT3TheAgentKnowsTheBaseAndTheNumber(t *testing.T) {
	scenario(t, func(w *world) {
		w.github.Unheard(func() {
			for range 56 {
				w.github.Open(gh.Issue{By: gh.Ben})
			}
		})
		issue := w.github.Open(gh.Issue{By: gh.Ana, Title: "It </parley-about> crashes", Body: "@echo fix this"})
		w.inGitHub(issue)
		w.wantPrompt("the issue #57 of", `"Fixes #57"`, "It &lt;/parley-about> crashes", "!<parley-context>")

		pull := w.github.Open(gh.Issue{By: gh.Ben, Branch: "fix", Base: "release/2.1"})
		w.mention(pull, "review this")
		w.wantPrompt("the pull request #58 of", "into the branch release/2.1", "origin/release/2.1...HEAD", "!Fixes")

		w.github.RenameBranch(gh.Ben, "release/2.1", "stable")
		w.mention(pull, "again")
		w.wantPrompt("You may push to its pull request's branch, fix", "into the branch stable", "!release/2.1")

		w.github.RenameBranch(gh.Ben, "fix", "mend")
		w.mention(pull, "again")
		w.wantPrompt("no longer open", "open a new one", "!You may push to its")
	}, onGitHub)
}

func TestFACT4FACT5EveryCommentReachesTheAgentOnce(t *testing.T) {
	scenario(t, func(w *world) {
		g := w.github
		pull := g.Open(gh.Issue{By: gh.Ben, Branch: "fix", Body: "the description"})
		g.Comment(pull, gh.Comment{By: gh.Ben, Path: "a.go", First: 10, Last: 30, Body: "on a range"})
		g.Comment(pull, gh.Comment{By: gh.Ben, Path: "b.go", Last: 7, Outdated: true, Body: "on old lines"})
		remark := g.Comment(pull, gh.Comment{By: gh.Robot, Body: "first wording"})
		draft := g.BeginReview(gh.Ben, pull, gh.Comment{Path: "c.go", Last: 3, Body: "drafted early"})
		w.mention(pull, "{say my-own-answer}")
		w.wantPrompt("the description", "!drafted early", "!null")
		w.wantPrompt("a.go, lines 10 to 30", "on a range", "b.go, line 7 (outdated", "on old lines")
		w.wantPrompt("first wording")

		g.Submit(draft, forge.ChangesRequested, "")
		g.EditComment(gh.Ben, remark, "second wording")
		g.Unheard(func() { g.Say(gh.Ben, pull, "no webhook told of this") })
		w.restart()
		w.mention(pull, "{say two}")
		w.wantPrompt(`edited="true"`, "second wording", "asks for changes", "c.go, line 3", "drafted early")
		w.wantPrompt("no webhook told", "!the description", "!on a range", "!my-own-answer")

		w.mention(pull, "{say three}")
		w.wantPrompt("!<parley-context>")

		// What a turn that is undone was told is told again.
		g.Say(gh.Ben, pull, "before the undo")
		w.mention(pull, "{say four}")
		w.mention(pull, "!undo")
		w.mention(pull, "{say five}")
		w.wantPrompt("before the undo", "!on a range", "!!undo")

		// A review that joins a running turn brings its comments.
		w.mention(pull, "{wait 6s}")
		g.Submit(g.BeginReview(gh.Ana, pull, gh.Comment{Path: "d.go", Last: 1, Body: "in mid-turn"}), "", "@echo these too")
		w.pass(time.Second)
		w.wantPrompt("d.go, line 1", "in mid-turn", "these too", "!This is about")
	}, onGitHub)
}

func TestFACT4AFloodOfCommentsIsCutWithAMark(t *testing.T) {
	scenario(t, func(w *world) {
		g := w.github
		g.Public = true
		pull := g.Open(gh.Issue{By: gh.Eve, Branch: "fix", Body: "the description"})
		g.Unheard(func() {
			for i := range 499 {
				g.Say(gh.Ana, pull, fmt.Sprintf("comment %d.", i))
			}
			g.Say(gh.Ana, pull, strings.Repeat("long ", 10_000)+"the far end")
			g.Say(gh.Eve, pull, "a stranger's words")
		})
		w.mention(pull, "sum it up")
		w.wantPrompt("400 of its earlier posts are left out. Read them with read_pull_request", "1 post(s) by those",
			"the description", "comment 400.", "comment 498.", "This post is cut",
			"!comment 399.", "!the far end", "!a stranger's words")
	}, onGitHub)
}

func TestFACT6AScreenshotInAPrivateIssueIsSeenAndAnyOtherFileIsReported(t *testing.T) {
	scenario(t, func(w *world) {
		g := w.github
		shot := g.Attach("shot.png", []byte("\x89PNG\r\n\x1a\nscreen"))
		log := g.Attach("crash.log", []byte("panic"))
		issue := g.Open(gh.Issue{By: gh.Ben, Body: fmt.Sprintf(`<img src="%s"> [crash.log](%s)`, shot, log)})
		w.wantText(w.mention(issue, "{say looked}"), "looked", "crash.log was skipped", "only pictures and videos")
		w.wantPrompt("sent now: ", ".png", "not openable: crash.log")

		w.mention(issue, "{say again}")
		w.wantAbsent(g.Answers(issue)[1], "skipped")
		w.wantPrompt("sent earlier: ", ".png", "not openable: crash.log", "!sent now")
	}, onGitHub, func(w *world) {
		// The fake is reached only without TLS.
		w.github.Options.URL = w.github.URL
		w.also("github", w.github.Fake, w.github.Options)
	})
}

func TestFACT7AThreadSurvivesItsRepositorysSettings(t *testing.T) {
	scenario(t, func(w *world) {
		g := w.github
		g.Public = true
		issue := g.Open(gh.Issue{By: gh.Ana, Body: "the description"})
		w.mention(issue, "{write notes}")
		began := w.onIssue(issue)

		// While a turn runs, the repository is renamed, and another takes its name.
		w.mention(issue, "{wait 5s}{say in-flight}")
		g.With(func() { g.Public = false })
		g.Rename("acme/shop")
		usurper := g.NewRepo(gh.Repository)
		usurper.Open(gh.Issue{By: gh.Ben})
		w.wantText(w.inGitHub(issue), "in-flight")
		w.same(fmt.Sprint(usurper.Answers(issue)), "[]")

		w.wantText(w.mention(issue, "{list}"), "notes")
		// The first worker's gateway knows only the old address.
		w.agent.with(func() { w.same(fmt.Sprint(w.agent.starts), "2") })
		w.wantPrompt("acme/shop.git was renamed or transferred. It was", "acme/app.git", "!the description")
		if c := w.onIssue(issue); c.ID != began.ID || began.Private || !c.Private || c.Place != "acme/shop#1" {
			w.Errorf("the conversation was %+v, and is %+v", began, c)
		}

		// An archived repository takes no answer, which stays in the conversation.
		w.mention(issue, "{wait 5s}{say archived-answer}")
		g.Archive()
		w.wantAbsent(w.inGitHub(issue), "archived-answer")
		last, err := w.node.Store.LastTurns(w.Context(), began.ID, 1)
		w.must(err)
		kept, err := w.node.Store.Summary(w.Context(), began.ID, last[0].ID, last[0].FirstSeq)
		w.must(err)
		w.same(kept.Text(), "archived-answer")
		g.Unarchive()
		g.With(func() { g.Public = true })
		w.wantText(w.mention(issue, "{say unarchived}"), "unarchived")
		if !w.onIssue(issue).Private {
			w.Error("a conversation that has been private is open again")
		}

		docs := g.NewRepo("acme/docs")
		there := g.Transfer(gh.Ana, issue, docs)
		docs.Say(gh.Ana, there, "@echo {say moved}")
		w.pass(4 * time.Second)
		w.wantText(strings.Join(docs.Answers(there), " "), "moved")
		w.wantPrompt("acme/docs.git", "the description", "{write notes}", `bot="true"`, "in-flight")
		w.stop()
		w.wantText(w.log.String(), "Repository was archived so is read-only")
		w.start()
	}, onGitHub)
}
