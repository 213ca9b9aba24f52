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
		w.pass(15 * time.Second)
		w.wantText(w.reportsOn(cut), "echo review 3: neutral. The review failed")
		w.same(fmt.Sprint(len(w.github.Reports())), "3")
		w.wantPrompts(3)

		w.github.Public = true
		public := open("answers")
		w.pass(30 * time.Second)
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
