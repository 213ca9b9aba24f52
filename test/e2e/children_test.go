package e2e

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/forgetest"
	"parley/test/giteatest"
	"parley/test/pgtest"
	"parley/test/sandboxtest"
	"parley/test/scripted"
)

const (
	askForLicences = "please add the licence to app, app-lib and app-docs"
	saidSummary    = "All three have a pull request."
	// costOfACall is at the prices of tenCents.
	costOfACall = 0.10
)

var (
	licensed    = []string{"app", "app-lib", "app-docs"}
	licenceTask = regexp.MustCompile(`Put the licence in (\S+) now`)
)

// licensing is a model that has three children each change a repository.
type licensing struct {
	mu sync.Mutex
	// Until the server has been killed, a child hangs once it has opened its pull request. hanging counts those.
	killed  bool
	hanging int
}

func (l *licensing) with(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

// script does one step at each call, of the work that the newest prompt is about.
func (l *licensing) script(c *scripted.Call) {
	var steps []func()
	for i, m := range c.Messages {
		switch task := licenceTask.FindStringSubmatch(m.Text); {
		case m.Role == scripted.Tool && c.Messages[i-1].Role != scripted.Tool && len(steps) > 1:
			steps = steps[1:]
		case m.Role != scripted.User:
		case strings.Contains(m.Text, "Your children have ended"):
			steps = []func(){func() { c.Shell("cd app; git status --short; git log --oneline | wc -l") }, saying(c, saidSummary)}
		case task != nil:
			steps = l.childSteps(c, task[1])
		case strings.Contains(m.Text, askForLicences):
			steps = parentSteps(c)
		}
	}
	steps[0]()
}

func saying(c *scripted.Call, text string) func() { return func() { c.Say(text) } }

// parentSteps leave work that is not committed: a file beside the checkout, and one in it.
func parentSteps(c *scripted.Call) []func() {
	var tasks []string
	for _, name := range licensed {
		tasks = append(tasks, fmt.Sprintf(`{"name":%q,"task":"Put the licence in %[1]s now."}`, name))
	}
	return []func(){
		func() { c.Shell("echo Apache > LICENSE; echo draft > app/NOTICE") },
		func() { c.Tool("start_children", `{"tasks":[`+strings.Join(tasks, ",")+`]}`) },
		saying(c, "I have started three children."),
	}
}

// childSteps are the same after a crash, as for a model that does not look at what it has done.
func (l *licensing) childSteps(c *scripted.Call, repo string) []func() {
	return []func(){
		func() { c.Tool("checkout", fmt.Sprintf(`{"repository":%q}`, repo)) },
		func() {
			c.Shell("cd " + repo + " && cp ../LICENSE . && git add -A; git commit -qm 'Add the licence'; git push -q")
		},
		func() {
			c.Tool("open_pull_request", fmt.Sprintf(`{"repository":%q,"title":"Add the licence","text":"Here."}`, repo))
		},
		func() {
			var hangs bool
			l.with(func() {
				hangs = !l.killed
				if hangs {
					l.hanging++
				}
			})
			if hangs {
				c.Wait(nil)
			}
			c.Say("Done with " + repo + ".")
		},
	}
}

func TestCHILD14ThreeRepositoriesInThreeChildrenThroughACrash(t *testing.T) {
	t.Parallel()
	t.Run("claude on SQLite", func(t *testing.T) {
		t.Parallel()
		licenseThreeRepositories(t, claude.Name, "")
	})
	t.Run("codex on PostgreSQL", func(t *testing.T) {
		t.Parallel()
		licenseThreeRepositories(t, codex.Name, fmt.Sprintf("database: %q", pgtest.URL(t)))
	})
}

func licenseThreeRepositories(t *testing.T, runtime, database string) {
	gitea := giteatest.Start(t, giteatest.Options{})
	hosts := map[string]*giteatest.Host{}
	for _, name := range licensed {
		hosts[name] = gitea.NewHost(name)
	}
	app, model := hosts["app"], &licensing{}
	repos := fmt.Sprintf("repos: [{url: %s.git}, {url: '%[1]s-*.git'}]", app.URL())
	f := &followed{rig: newRig(t, runtime, setUp{
		top:    "max_running: 2\n" + tenCents + "\n" + database,
		agent:  "model: gpt-6-sol\n    " + repos + "\n    " + giteaApp(app),
		script: model.script,
	})}
	f.slack.Unlimited()
	f.awaitForge(1)

	thread := f.ask(askForLicences)
	f.until("two children have opened their pull requests", func() (both bool) {
		model.with(func() { both = model.hanging == 2 })
		return both
	})
	f.awaitShown(thread, "· waiting")
	f.server.Kill()
	model.with(func() { model.killed = true })
	f.start()
	f.awaitShown(thread, saidSummary)
	f.until("each pull request has its line", func() bool {
		return strings.Count(strings.Join(f.shown(thread), "\n"), "Add the licence") == 3
	})

	parent := f.parentOfChildren()
	for i, child := range parent.Get("children").Array() {
		f.wantOnePull(hosts[licensed[i]], child)
	}
	f.wantOneSummary(thread)
	f.wantSpend(parent)
}

func (f *followed) parentOfChildren() gjson.Result {
	id := gjson.Get(f.parley("threads", "--json"), `threads.#(parent!="").parent`).Str
	var parent gjson.Result
	api := f.caller()
	f.until("the parent's turn has ended", func() bool {
		parent = api.call(200, "GET /v1/conversations/"+id, "")
		return parent.Get("turn").Str == "answered"
	})
	return parent
}

func (f *followed) wantOnePull(host *giteatest.Host, child gjson.Result) {
	pulls := host.Pulls()
	if len(pulls) != 1 || pulls[0].Head != "parley/"+child.Get("id").Str || child.Get("state").Str != "done" {
		f.Fatalf("%s has %+v, for the child %s", host.Name, pulls, child.Raw)
	}
	want := "LICENSE"
	if host.Name == "app" {
		want += " NOTICE"
	}
	script := "git fetch -q origin '+refs/heads/*:refs/remotes/origin/*'\n" +
		"git diff --name-only origin/" + forgetest.Trunk + " origin/" + pulls[0].Head + " | xargs"
	if got := strings.TrimSpace(host.Git(forgetest.Ana, script)); got != want {
		f.Errorf("the pull request in %s changes %q, want %q", host.Name, got, want)
	}
}

func (f *followed) wantOneSummary(thread message) {
	shown := f.shown(thread)
	story := strings.Join(shown, "\n")
	if len(shown) != 6 || strings.Count(story, saidSummary) != 1 || strings.Contains(story, "Done with") {
		f.Errorf("want the answer, the list, three pull requests and the summary, of:\n%s", story)
	}
	requests := f.model.Requests()
	last := requests[len(requests)-1]
	f.wantText(story, "3 of 3 ended", "app-docs: Pull request #1")
	f.wantText(last.From(scripted.User), "Done with app.", "Done with app-lib.", "Done with app-docs.", "app-lib#1")
	// The children have left the parent's tree alone.
	f.wantText(last.New(scripted.Tool), "?? NOTICE")
}

// wantSpend counts at the model. Each call costs the same, but for the two that the crash cut before their first byte.
func (f *followed) wantSpend(parent gjson.Result) {
	requests := f.model.Requests()
	byChildren := len(slices.DeleteFunc(slices.Clone(requests), func(r scripted.Request) bool {
		return !strings.Contains(r.From(scripted.User), "You are the child")
	}))
	var childrens float64
	for _, child := range parent.Get("children").Array() {
		childrens += child.Get("spent").Float()
	}
	installations := gjson.Get(f.parley("usage", "--json"), "cost").Float()
	for name, figure := range map[string]struct {
		got   float64
		calls int
	}{
		"the parent's total": {parent.Get("budget.spent").Float(), len(requests) - 2},
		"the installation's": {installations, len(requests) - 2},
		"the children's":     {childrens, byChildren - 2},
	} {
		if want := costOfACall * float64(figure.calls); math.Abs(figure.got-want) > 1e-6 {
			f.Errorf("%s spend is %f, want %f for %d calls", name, figure.got, want, figure.calls)
		}
	}
}

func TestCHILD6AStopReachesChildrenOnOtherNodes(t *testing.T) {
	t.Parallel()
	sleeps := []sandboxtest.Sleep{sandboxtest.NewSleep(), sandboxtest.NewSleep(), sandboxtest.NewSleep()}
	first := newRig(t, claude.Name, setUp{top: shares(t) + "max_running: 1", script: func(c *scripted.Call) {
		if !strings.Contains(c.New(scripted.User), "Sleep side by side") {
			scripted.Obey(c)
			return
		}
		var tasks []string
		for i, sleep := range sleeps {
			tasks = append(tasks, fmt.Sprintf(`{"name":"child %d","task":"{{run %s}}"}`, i, sleep))
		}
		c.Tool("start_children", `{"tasks":[`+strings.Join(tasks, ",")+`]}`)
	}})
	first.slack.Unlimited()
	first.must(first.another().server.Start())
	sleeping := func() int {
		return len(slices.DeleteFunc(slices.Clone(sleeps), func(s sandboxtest.Sleep) bool { return !s.Running() }))
	}

	root := first.ask("Sleep side by side")
	first.until("each node runs a child", func() bool { return sleeping() == 2 })
	first.reply(ana, root, "!stop")
	first.shows(first.app, root, "3 of 3 ended")
	first.until("no child runs", func() bool { return sleeping() == 0 })
	first.wantText(first.followUp(root, "{{recall state=\"stopped\"}}"), remembered)
	for _, call := range first.model.Requests() {
		if strings.Contains(call.Body, "Your children have ended") {
			t.Fatal("the parent got a turn for the results")
		}
	}
}
