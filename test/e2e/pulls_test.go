package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	forges "parley/internal/domain/forge"
	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/forgetest"
	"parley/test/giteatest"
	gh "parley/test/githubtest"
	"parley/test/gittest"
	"parley/test/scripted"
	"parley/test/surfacetest"
	"parley/test/webtest"
)

// followed is a rig whose agent is asked in Slack, and has an app on a forge.
type followed struct {
	*rig
	forge forgetest.Host
	// webhooks is the server's address for the forge, which changes at each start.
	webhooks atomic.Pointer[url.URL]
	// path is that address without its host.
	path string
	// token begins each of the app's tokens.
	token string
}

func followOnGitea(t testing.TB, runtime string) *followed {
	host := giteatest.Start(t, giteatest.Options{}).NewHost("app")
	f := &followed{forge: host, path: "/gitea/echo/events", token: host.App().Token}
	f.install(t, runtime, giteaApp(host))
	front := httptest.NewServer(f.front())
	t.Cleanup(front.Close)
	host.Hook(front.URL)
	return f
}

func followOnGitHub(t testing.TB, runtime string) *followed {
	hub := gh.New(t, webtest.Serve)
	surfacetest.SkipIfUnchecked(t)
	hub.UseGit(gittest.New(t))
	f := &followed{forge: hub.Host(), path: "/github/echo/events", token: "ghs_"}
	f.install(t, runtime, githubApp(t, hub))
	hub.With(func() { hub.To = f.front() })
	return f
}

func githubApp(t testing.TB, hub *gh.GitHub) string {
	return fmt.Sprintf("github: {app_id: '42', private_key: {file: %s}, webhook_secret: %s, url: %q, api_url: %q}",
		keyFile(t, hub), hub.Options.WebhookSecret, hub.Options.URL, hub.URL)
}

func (f *followed) install(t testing.TB, runtime, app string) {
	settings := fmt.Sprintf("repos: [{url: %s.git}]\n    %s", f.forge.URL(), app)
	f.rig = newRig(t, runtime, setUp{agent: settings, script: actAsEngineer})
	f.awaitForge(1)
}

// awaitForge waits until both apps listen, after the server's nth start.
func (f *followed) awaitForge(nth int) {
	f.until("both apps listen", func() bool { return strings.Count(f.server.Log(), "msg=listening") == 2*nth })
	address, err := url.Parse(f.server.URL + f.path)
	f.must(err)
	f.webhooks.Store(address)
}

// front stands for the server's public address.
func (f *followed) front() http.Handler {
	return &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL = f.webhooks.Load() },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
}

// shown is the text of each of the app's messages in a thread.
func (f *followed) shown(thread message) (all []string) {
	for _, post := range f.app.Posts(thread) {
		all = append(all, strings.TrimSpace(post.Body()+"\n"+post.Plain()))
	}
	return all
}

func (f *followed) awaitShown(thread message, piece string) {
	f.Helper()
	f.until("the thread shows "+piece, func() bool {
		return slices.ContainsFunc(f.shown(thread), func(text string) bool { return strings.Contains(text, piece) })
	})
}

// What the engineer is asked, and what it says when each piece of work is done.
const (
	askForRounding = "please round the total"
	saidOpened     = "I opened a pull request."
	saidMended     = "The check was right, so I mended that."
	saidRenamed    = "I renamed it."
)

var reviewComment = regexp.MustCompile(`Comment (\S+) by \S+ in the thread`)

// actAsEngineer does one step at each call, of the work that the newest prompt is about.
func actAsEngineer(c *scripted.Call) {
	push := func(line, subject string) func() {
		command := fmt.Sprintf("echo '%s' > total.txt; git add .; git commit -qm '%s'; git push -q", line, subject)
		return func() { c.Shell(command) }
	}
	say := func(text string) func() { return func() { c.Say(text) } }
	var steps []func()
	for i, m := range c.Messages {
		switch {
		case m.Role == scripted.Tool && c.Messages[i-1].Role != scripted.Tool:
			steps = steps[1:]
		case m.Role != scripted.User:
		case strings.Contains(m.Text, "{{"):
			obey := func() { scripted.Obey(c) }
			steps = []func(){obey, obey}
		case strings.Contains(m.Text, "have commented on it"):
			reply := fmt.Sprintf(`{"item":"1","text":"It is called sum now.","reply_to":%q}`,
				reviewComment.FindStringSubmatch(m.Text)[1])
			steps = []func(){push("sum = round(x)", "Rename"), func() { c.Tool("comment", reply) }, say(saidRenamed)}
		case strings.Contains(m.Text, "Checks have failed"):
			steps = []func(){push("t = round(x)", "Mend"), say(saidMended)}
		case strings.Contains(m.Text, askForRounding):
			open := func() { c.Tool("open_pull_request", `{"title":"Round the total","text":"It was cut off."}`) }
			steps = []func(){push("t = floor(x)", "Round"), open, say(saidOpened)}
		}
	}
	steps[0]()
}

func TestPULL1FromARequestInSlackToAMergedPullRequest(t *testing.T) {
	t.Parallel()
	t.Run("Gitea", func(t *testing.T) {
		t.Parallel()
		followToTheMerge(followOnGitea(t, claude.Name))
	})
	t.Run("GitHub", func(t *testing.T) {
		t.Parallel()
		followToTheMerge(followOnGitHub(t, codex.Name))
	})
}

func followToTheMerge(f *followed) {
	thread := f.ask(askForRounding)
	f.awaitShown(thread, saidOpened)
	pull := f.forge.Pulls()[0]
	first := f.forge.Tip(pull.Head)

	f.forge.SetCheck(forgetest.Check{Commit: first, Name: "unit", State: forges.Failed, Summary: "want 3, got 2"})
	f.awaitShown(thread, saidMended)
	second := f.forge.Tip(pull.Head)
	f.forge.SetCheck(forgetest.Check{Commit: second, Name: "unit", State: forges.Passed})
	f.awaitShown(thread, "checks passed")
	f.settled(thread)

	// The review's webhook is lost, and the start reads again all that came before it.
	f.server.Kill()
	f.forge.Review(forgetest.Ana, pull.Number, forgetest.Review{Comments: []forgetest.LineComment{
		{Lines: forges.Lines{Path: "total.txt", Last: 1}, Body: "Please give t a name."},
	}})
	f.start()
	f.awaitForge(2)
	f.awaitShown(thread, saidRenamed)

	f.forge.Merge(forgetest.Ana, pull.Number)
	f.awaitShown(thread, "Merged")
	f.wantStoryOnce(thread, pull)
}

func (f *followed) wantStoryOnce(thread message, pull forgetest.Pull) {
	f.must(f.server.Stop())
	story := strings.Join(f.shown(thread), "\n")
	for _, piece := range []string{
		"Round the total", saidOpened, "Checks failed on pull request #1: unit.", saidMended,
		"ana commented on pull request #1.", saidRenamed, "Merged",
	} {
		if strings.Count(story, piece) != 1 {
			f.Errorf("%q is not once in the thread:\n%s", piece, story)
		}
	}
	posts := f.forge.Posts(pull.Number)
	if len(posts) != 1 || !strings.Contains(posts[0].Body, "It is called sum now.") ||
		!strings.Contains(posts[0].ReplyTo, "Please give t a name.") {
		f.Errorf("the pull request has %+v, want one reply to the comment", posts)
	}
	if pulls := f.forge.Pulls(); len(pulls) != 1 || pulls[0].State != forges.Merged {
		f.Errorf("the pull requests are %+v", pulls)
	}
	requests := f.model.Requests()
	if len(requests) != 8 {
		f.Errorf("the model had %d calls, want one for each of the 8 steps", len(requests))
	}
	told := fmt.Sprint(requests)
	f.wantText(told, "want 3, got 2", "Please give t a name.", "total.txt")
	if strings.Contains(told+f.server.Log(), f.token) {
		f.Error("the app's token has reached the model or the log")
	}
}
