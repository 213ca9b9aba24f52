package scenario

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/forge"
	"parley/internal/gateway/git"
	"parley/test/forgetest"
	gh "parley/test/githubtest"
)

const (
	openPull = "{consult open_pull_request title=Fix text=Done} {say Opened.}"
	// newsTakes is long enough for a webhook to lead to a whole turn, and for the look after that.
	newsTakes = 8 * time.Second
)

// withPulls gives echo acme/app on GitHub.
func withPulls(w *world) {
	onGitHub(w)
	w.settings.Repos = []git.Repo{{URL: w.github.Host().URL() + ".git", Dir: "app"}}
	w.agent.onNews = "{say Fixed.}"
}

// tied is a pull request that echo has opened from a thread in Slack.
type tied struct {
	w      *world
	root   message
	number int
	branch string
}

func (w *world) openPull() tied { return w.pullFrom(w.ask(openPull)) }

// pullFrom is the newest pull request.
func (w *world) pullFrom(root message) tied {
	w.Helper()
	w.pass(2 * time.Second)
	all := w.github.Host().Pulls()
	if len(all) == 0 {
		w.Fatalf("no pull request was opened: %q", screen(w.echo, root))
	}
	newest := all[len(all)-1]
	return tied{w: w, root: root, number: int(newest.Number), branch: newest.Head}
}

func (w *world) onNews(orders string) { w.agent.with(func() { w.agent.onNews = orders }) }

// push stands for the agent's, since its sandbox has no git.
func (p tied) push() { p.w.github.Push(gh.App, p.branch, "fix.txt") }

func (p tied) check(name string, state forge.CheckState, log string) {
	p.w.github.Host().SetCheck(forgetest.Check{Commit: p.w.github.Tip(p.branch), Name: name, State: state, Log: log})
}

// fail has a check fail at the head, and lets that take its course.
func (p tied) fail(name string) {
	p.check(name, forge.Failed, "FAIL")
	p.w.pass(newsTakes)
}

// comment begins a review thread, and returns its id.
func (p tied) comment(by gh.User, text string) int {
	return p.w.github.Comment(p.number, gh.Comment{By: by, Path: gh.AgentsFile, Last: 2, Body: text})
}

func isPullLine(shown string) bool { return strings.HasPrefix(shown, "[Pull request #") }

// wantStatus checks that the thread has one line for the pull request, and how that ends.
func (p tied) wantStatus(status string) {
	p.w.Helper()
	all := slices.DeleteFunc(screen(p.w.echo, p.root), func(shown string) bool { return !isPullLine(shown) })
	if len(all) != 1 || !strings.HasSuffix(all[0], " · "+status) {
		p.w.Errorf("the lines are %q, want one that ends in %q, of %q", all, status, screen(p.w.echo, p.root))
	}
}

var workedFor = regexp.MustCompile(`Worked for [^|]*\|`)

// story is what else the thread shows.
func (p tied) story() string {
	rest := slices.DeleteFunc(screen(p.w.echo, p.root), isPullLine)
	return workedFor.ReplaceAllString(strings.Join(rest, " / "), "")
}

func TestPULL1PULL2PULL3LINE1ARequestIsFollowedUntilItIsMerged(t *testing.T) {
	scenario(t, func(w *world) {
		p := w.openPull()
		p.wantStatus("Open")

		p.check("test", forge.Pending, "running")
		p.check("lint", forge.Failed, "unused variable")
		w.pass(newsTakes)
		w.wantPrompts(1)
		p.check("test", forge.Failed, "want 3, got 2 with "+apiKey)
		w.github.Again()
		w.pass(newsTakes)
		w.wantPrompts(2)
		w.wantPrompt("<parley-about>", "unused variable", "</parley-about>", "try 1 of 2", "!"+apiKey)
		w.wantPrompt("<parley-about>", "want 3, got 2", "</parley-about>")
		p.wantStatus("Open · checks failed")

		p.push()
		p.check("test", forge.Passed, "")
		w.onNews("{say Renamed.}")
		w.github.Host().Review(gh.Ben, int64(p.number), forgetest.Review{
			Verdict: forge.ChangesRequested, Body: "Nearly.", Comments: []forgetest.LineComment{
				{Lines: forge.Lines{Path: gh.AgentsFile, First: 1, Last: 3}, Body: "Rename this."},
			},
		})
		w.pass(newsTakes)
		w.wantPrompt("<parley-about>", "Nearly.", "lines 1 to 3", "Rename this.", "</parley-about>")
		w.same(w.inGitHub(p.number), gh.AgentsFile+": Renamed.")
		p.wantStatus("Open · checks passed · changes requested")

		w.github.Host().Review(gh.Ben, int64(p.number), forgetest.Review{Verdict: forge.Approved})
		w.pass(newsTakes)
		p.wantStatus("Open · checks passed · approved")
		w.github.Merge(gh.Ben, p.number)
		w.pass(newsTakes)
		p.wantStatus("Merged")
		w.same(p.story(), "Opened. / Checks failed on pull request #1: lint, test. This is try 1 of 2. / Fixed. / "+
			"ben commented on pull request #1. / Renamed.")
		w.wantPrompts(3)
	}, withPulls)
}
