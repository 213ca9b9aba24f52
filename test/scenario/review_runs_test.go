package scenario

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/app/ops"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	gh "parley/test/githubtest"
)

// reviews gives echo a trigger for each text, which reviews the pull requests that have that label.
func reviews(texts map[string]string) func(*world) {
	return func(w *world) {
		for _, label := range slices.Sorted(maps.Keys(texts)) {
			w.settings.Reactions = append(w.settings.Reactions, agent.Reaction{
				Kind: "pull_request", Actions: agent.Patterns{"opened"}, Labels: agent.Patterns{label},
				Run: agent.Run{Text: texts[label], Comment: true, Review: true},
			})
		}
	}
}

// reportsOn words the app's checks on a pull request's head.
func (w *world) reportsOn(pull int) string {
	var all []string
	for _, c := range w.github.Reports() {
		if c.Commit == w.github.Numbered(pull).Commit {
			all = append(all, fmt.Sprintf("%s: %s. %s %s", c.Name, c.State, c.Summary, c.Link))
		}
	}
	return strings.TrimSpace(strings.Join(all, " | "))
}

func TestEVENT2AReviewsCheckIsCompletedHoweverItsRunEnds(t *testing.T) {
	scenario(t, func(w *world) {
		open := func(label string) int {
			return w.github.Open(gh.Issue{By: gh.Ana, Branch: fmt.Sprint("fix-", time.Now().Unix(), label),
				Labels: []string{label}})
		}
		answered, failed, cut := open("answers"), open("fails"), open("lasts")
		w.github.Again()
		w.pass(10 * time.Second)
		w.wantText(w.reportsOn(answered), "echo review: pending. The review is under way. "+consoleURL+"/threads/")
		w.github.FailNext("PATCH", "/check-runs/{check_run_id}", http.StatusBadGateway)
		w.pass(40 * time.Second)
		w.wantText(w.reportsOn(answered), "echo review: success. The review is done. This is no approval. "+consoleURL)
		w.wantText(w.reportsOn(failed), "echo review 2: neutral. The review failed")

		w.crash()
		w.wantText(w.reportsOn(cut), "echo review 3: pending.")
		w.start()
		// The check's job may have been running at the crash, and is then rescued.
		w.pass(30 * time.Second)
		w.wantText(w.reportsOn(cut), "echo review 3: neutral. The review failed")
		w.same(fmt.Sprint(len(w.github.Reports())), "3")
		w.wantPrompts(3)

		w.github.Public = true
		stopped := open("lasts")
		w.pass(5 * time.Second)
		_, err := w.node.Ops.Stop(w.Context(), ops.Local, w.listedFor(ops.Local)[0].ID)
		w.must(err)
		public := open("answers")
		w.pass(30 * time.Second)
		w.same(w.reportsOn(stopped), "echo review 3: neutral. The review was stopped.")
		w.same(w.reportsOn(public), "echo review: success. The review is done. This is no approval.")

		w.stop()
		delete(w.github.Granted, "checks")
		w.start()
		unchecked := open("answers")
		w.pass(30 * time.Second)
		w.same(w.inGitHub(unchecked)+w.reportsOn(unchecked), "reviewed")
	}, onGitHub, func(w *world) { w.publicURL = consoleURL }, reviews(map[string]string{
		"answers": "{wait 15s} {say reviewed}", "fails": "{fail}", "lasts": "{call} {wait 1h}",
	}))
}

func TestTURN6StopReachesATriggersRunInTheThreadThatItShares(t *testing.T) {
	scenario(t, func(w *world) {
		pull := w.github.Open(gh.Issue{By: gh.Ana, Branch: "fix", Labels: []string{"long"}})
		other := w.github.Open(gh.Issue{By: gh.Ana, Branch: "other", Labels: []string{"long"}})
		w.pass(15 * time.Second)
		w.mention(pull, "!stop")
		w.pass(30 * time.Second)
		w.wantText(w.inGitHub(pull), "Stopped.")
		w.wantAbsent(w.inGitHub(pull), "Nothing is running")
		w.wantText(w.reportsOn(pull), "echo review: neutral.")
		w.wantText(w.reportsOn(other), "echo review: pending.")
		w.wantText(w.mention(pull, "!stop"), "Nothing is running")
	}, onGitHub, reviews(map[string]string{"long": "{wait 10m}"}))
}

func TestEVENT2AReviewThatReachesALimitEndsAsNeutral(t *testing.T) {
	for name, limit := range map[string]func(*world){
		"steps":  oneStep,
		"budget": func(w *world) { w.settings.Budget.PersonDay = 1 },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				pull := w.github.Open(gh.Issue{By: gh.Ana, Branch: "fix", Labels: []string{"long"}})
				w.pass(30 * time.Second)
				w.same(w.reportsOn(pull), "echo review: neutral. The review reached a limit, and is not complete.")
			}, onGitHub, priced, limit, reviews(map[string]string{"long": "{call} {tool} {call} {tool} {call} {say done}"}))
		})
	}
}

func TestEVENT1AReviewsRunCommentsOnLinesAndDecidesNothing(t *testing.T) {
	const review = `{use review_pull_request text=Summary request_changes=true ` +
		`comments=[("path":"a.go","line":1,"text":"Misnamed","suggestion":"better")]} `
	scenario(t, func(w *world) {
		w.github.Public = true
		app := w.apps["github/echo"].Surface.(surface.Forge)
		open := func(i gh.Issue) (forge.Item, string) {
			i.Files = []string{"a.go"}
			pull := forge.Item{Repository: w.github.Options.URL + "/acme/app.git", Number: int64(w.github.Open(i))}
			w.pass(15 * time.Second)
			return pull, w.inGitHub(int(pull.Number))
		}
		for _, i := range []gh.Issue{{Branch: "fix"}, {Branch: "patch", Fork: true}} {
			i.By, i.Labels = gh.Ana, []string{"review"}
			pull, _ := open(i)
			w.wantPrompt("review_pull_request", "!You may push", "!no longer open")
			posted, err := app.Reviews(w.Context(), pull, 1)
			w.must(err)
			onLines, err := app.LineComments(w.Context(), pull, 1)
			w.must(err)
			if len(posted.Items) != 1 || len(onLines.Items) != 1 {
				w.Fatalf("%s has the reviews %+v, with %+v", i.Branch, posted, onLines)
			}
			w.same(fmt.Sprint(posted.Items[0].Verdict, " ", onLines.Items[0].Lines), "commented a.go, line 1")
			w.wantText(onLines.Items[0].Body, "Misnamed", "```suggestion\nbetter")
			w.wantText(w.reportsOn(int(pull.Number)), "success")
			w.same(fmt.Sprint(strings.Count(fmt.Sprint(w.github.Answers(int(pull.Number))), "there is no such tool")), "3")
		}

		_, answer := open(gh.Issue{By: gh.Ana, Branch: "other", Fork: true, Labels: []string{"stray"}})
		w.wantText(answer, "you can review no other", "there is no such tool")
		// Only the owner's trigger lets a fork's pull request be reviewed, and not a stranger's.
		_, answer = open(gh.Issue{By: gh.Ana, Branch: "asked", Fork: true, Body: "@echo " + review})
		w.same(answer, "there is no such tool")
		stranger, answer := open(gh.Issue{By: gh.Eve, Branch: "strange", Fork: true, Labels: []string{"review"}})
		w.same(answer+w.reportsOn(int(stranger.Number)), "")
	}, onGitHub, operator("github:1"), reviews(map[string]string{
		"review": review + "{use approve_pull_request} {use merge_pull_request} {use update_pull_request closed=true}",
		"stray":  "{use review_pull_request item=1 text=Elsewhere} {use comment text=Hello}",
	}))
}
