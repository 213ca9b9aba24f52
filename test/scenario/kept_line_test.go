package scenario

import (
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/forge"
	gh "parley/test/githubtest"
	lt "parley/test/lineartest"
	"parley/test/slacktest"
)

// shownLines are the thread's lines about pull requests.
func (p tied) shownLines() []message {
	isOther := func(m message) bool { return !strings.Contains(m.String(), "[Pull request #") }
	return slices.DeleteFunc(p.w.echo.Posts(p.root), isOther)
}

// crashAfterLine has Slack take the next call that shows a status, and crashes before the node can know that.
func (w *world) crashAfterLine(method, status string, cause func()) {
	w.Helper()
	taken := make(chan struct{}, 1)
	w.Inject(func(c slacktest.Call) slacktest.Fault {
		text := c.Args.Get("text")
		if c.Method != method || !strings.Contains(text, "Pull request #") || !strings.Contains(text, status) {
			return slacktest.Fault{}
		}
		taken <- struct{}{}
		return slacktest.Fault{Lost: true}
	})
	cause()
	select {
	case <-taken:
	case <-time.After(newsTakes):
		w.Fatalf("no %s showed %q", method, status)
	}
	w.crash()
}

func TestLINE20ACrashLeavesOneLineWithTheNewestText(t *testing.T) {
	scenario(t, func(w *world) {
		var root message
		w.crashAfterLine("chat.postMessage", "Open", func() { root = w.Say(ana, general, w.echo.Mention()+" "+openPull) })
		w.start()
		w.pass(newsTakes)
		p := w.pullFrom(root)
		p.wantStatus("Open")

		w.crashAfterLine("chat.update", "checks running", func() { p.check("test", forge.Pending, "") })
		w.start()
		p.check("test", forge.Passed, "")
		w.pass(2 * newsTakes)
		p.wantStatus("Open · checks passed")

		w.FailFor(time.Hour, slacktest.Fault{Status: 503})
		w.github.Merge(gh.Ben, p.number)
		w.pass(newsTakes)
		w.crash()
		p.wantStatus("Open · checks passed")
		w.start()
		w.pass(newsTakes)
		p.wantStatus("Merged")
	}, withPulls)
}

func TestLINE21ADeletedLineComesBackOnlyAtAMilestone(t *testing.T) {
	scenario(t, func(w *world) {
		p := w.openPull()
		w.Delete(p.shownLines()[0])
		p.check("test", forge.Passed, "")
		w.pass(newsTakes)
		if left := p.shownLines(); len(left) > 0 {
			w.Errorf("a check brought the line back: %q", left)
		}

		w.crashAfterLine("chat.postMessage", "Closed", func() { w.github.SetClosed(gh.Ben, p.number, true) })
		w.start()
		w.pass(newsTakes)
		p.wantStatus("Closed")
	}, withPulls)
}

func TestLINE22ASurfaceWithoutEditsGetsOnlyMilestones(t *testing.T) {
	scenario(t, func(w *world) {
		w.linear.Begin(lt.Ana, "issue", openPull)
		w.pass(2 * time.Second)
		p := w.pullFrom(message{})
		p.check("test", forge.Passed, "")
		w.pass(newsTakes)
		w.github.Merge(gh.Ben, p.number)
		w.pass(newsTakes)
		var statuses []string
		for _, written := range w.linear.On("issue") {
			if _, status, isLine := strings.Cut(written.Body, "/pull/1) Fix · "); isLine {
				statuses = append(statuses, status)
			}
		}
		w.same(strings.Join(statuses, " | "), "Open | Merged")
	}, withPulls, onLinear)
}
