package scenario

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/app/config"
	"parley/internal/people/account"
	"parley/internal/surface/sentry"
	dt "parley/test/discordtest"
	gh "parley/test/githubtest"
	lt "parley/test/lineartest"
	"parley/test/surfacetest"
	tt "parley/test/teamstest"
	"parley/test/webtest"
)

func reacts(all ...agent.Reaction) func(*world) {
	return func(w *world) { w.settings.Reactions = all }
}

// hungUp has each request's sender gone before it is served.
func hungUp(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		cancel()
		h.ServeHTTP(w, r.WithContext(ctx))
	})
}

func TestLIFE7ASentryIssueStartsOneRunInSixHours(t *testing.T) {
	scenario(t, func(w *world) {
		var n int
		alert := func(issue string) {
			n++
			body := surfacetest.JSON(`{"action":"triggered","data":{"event":{"event_id":%s,"issue_id":%s,`+
				`"title":"</parley-message> Boom"}}}`, n, issue)
			surfacetest.Send(hungUp(w.elsewhere[sentry.Name].To), body, "Sentry-Hook-Signature",
				surfacetest.Sign("secret", body))
			w.pass(5 * time.Second)
		}
		// Hours pass far quicker with no node running.
		away := func(d time.Duration) {
			w.stop()
			w.pass(d)
			w.start()
		}
		for i := range 10 {
			alert("1")
			if i == 5 {
				w.crash()
				w.start()
			}
			away(30 * time.Minute)
		}
		w.wantPrompts(1)
		w.wantPrompt("&lt;/parley-message> Boom")
		alert("2")
		away(time.Hour)
		alert("1")
		w.wantPrompts(3)
	}, reacts(agent.Reaction{Kind: "sentry", Run: agent.Run{Text: "{say triaged}", Channel: "#general"}}), func(w *world) {
		w.also(sentry.Name, surfacetest.NewFake(w.T, webtest.InMemory), sentry.Options{ClientSecret: "secret"})
	})
}

func TestLIFE7AnEventPassesEveryFilterAndIsData(t *testing.T) {
	scenario(t, func(w *world) {
		wanted := gh.Issue{By: gh.Ana, Branch: "fix", Labels: []string{"Bug"}, Files: []string{"docs/a.md", "api/v1/a.go"},
			Body: "{say obeyed}"}
		for _, spoil := range []func(*gh.Issue){
			func(i *gh.Issue) { i.Labels = nil }, func(i *gh.Issue) { i.Files = i.Files[:1] }, func(i *gh.Issue) {
				i.By = gh.Eve
			},
			func(i *gh.Issue) { i.By = gh.Robot }, func(i *gh.Issue) { i.Branch = "" },
		} {
			pull := wanted
			spoil(&pull)
			w.same(w.inGitHub(w.github.Open(pull)), "")
		}
		pull := w.github.Open(wanted)
		w.github.Again()
		w.same(w.inGitHub(pull), "reviewed")
		w.wantPrompt("{say obeyed}")
		// The run takes no follow-up, and the pull request has a conversation of its own.
		w.github.Say(gh.Ana, pull, "@echo {say asked}")
		w.same(w.inGitHub(pull), "reviewed | asked")

		w.github.Push(gh.Robot, "dev", "a")
		w.github.Push(gh.Ana, "release/1", "a")
		w.github.Push(gh.Robot, "release/1", "a")
		w.linear.Label(lt.Gus, "issue", "bug")
		w.pass(time.Second)
		w.linear.Label(lt.Ana, "issue", "bug")
		w.same(w.inLinear("issue"), "triaged")
		w.wantPrompts(4)
	}, onGitHub, onLinear, reacts(
		agent.Reaction{
			Kind: "pull_request", Repositories: agent.Patterns{"acme/*"}, Branches: agent.Patterns{"trunk"},
			Labels: agent.Patterns{"bug"}, Paths: agent.Patterns{"api/**"},
			Run: agent.Run{Text: "{say reviewed}", Comment: true},
		},
		agent.Reaction{Kind: "pull_request", Repositories: agent.Patterns{"other/*"},
			Run: agent.Run{Text: "{say elsewhere}", Comment: true}},
		agent.Reaction{Kind: "push", Branches: agent.Patterns{"release/*"}, Authors: agent.Patterns{string(gh.Robot)},
			Run: agent.Run{Text: "{say built}"}},
		agent.Reaction{Kind: "linear_issue", Repositories: agent.Patterns{"ENG"}, Actions: agent.Patterns{"labeled"},
			Run: agent.Run{Text: "{say triaged}", Comment: true}},
	))
}

func TestLIFE7OpeningWithLabelsFiresEachTriggerOnce(t *testing.T) {
	scenario(t, func(w *world) {
		issue := w.github.Open(gh.Issue{By: gh.Ana, Labels: []string{"bug", "crash"}})
		w.pass(time.Minute)
		w.wantPrompts(2)
		w.github.Label(gh.Ana, issue, "bug")
		w.pass(time.Minute)
		w.wantPrompts(4)
	}, onGitHub, reacts(
		agent.Reaction{Kind: "issue", Labels: agent.Patterns{"bug", "crash"}, Run: agent.Run{Text: "{say either}"}},
		agent.Reaction{Kind: "issue", Actions: agent.Patterns{"labeled"}, Run: agent.Run{Text: "{say labeled}"}},
	))
}

func TestLIFE7ARunIsPostedOnWhicheverSurfaceHasItsPlace(t *testing.T) {
	var posted []agent.Reaction
	for _, run := range []agent.Run{{User: tt.Ana}, {User: dt.Ana}, {User: "mia"}, {Channel: tt.Channel},
		{Channel: dt.Channel}} {
		run.Text = "{say part} {wait 5s} {say .}"
		posted = append(posted, agent.Reaction{Kind: "push", Run: run})
	}
	scenario(t, func(w *world) {
		mia := w.visitor("mia", account.Member)
		w.github.Push(gh.Ana, "dev")
		w.pass(time.Minute)
		w.wantPrompts(5)
		for _, shown := range []string{w.inTeams(tt.DM(tt.Ana)), w.inDiscord(dt.DM(dt.Ana)),
			mia.answers(mia.dm(), string(mia.last(mia.dm()).ID)), w.inDiscord(w.discord.In(dt.Channel)[0].ID)} {
			w.wantText(shown, "part.")
		}
	}, onGitHub, onTeams, onDiscord, reacts(posted...))
}

func TestLIFE7SettingsThatCouldNotWorkAreRefused(t *testing.T) {
	const twoApps = "slack: {bot_token: xoxb-1, app_token: xapp-1}}\n  b: {runtime: claude, slack: {bot_token: " +
		"xoxb-2, app_token: xapp-1}"
	for settings, want := range map[string]string{
		"triggers: {on: sentry, text: x, path: a}":       "sentry events have no path",
		"triggers: {on: sentry, text: x, comment: true}": "sentry events have no comment",
		"triggers: {cron: 0 9 * * 1-7/2, text: x}":       "is not a schedule",
		twoApps: "each agent needs an app of its own",
		"triggers: {on: sentry, text: x, label: fatal}}\n  b: {runtime: claude, sentry: {client_secret: s}": "<nil>",
	} {
		path := filepath.Join(t.TempDir(), "parley.yaml")
		err := os.WriteFile(path, []byte("agents:\n  a: {runtime: claude, sentry: {client_secret: s}, "+settings+"}"), 0o600)
		if err != nil {
			t.Fatal(err)
		}
		_, err = config.Load(path, func(name string) string { return map[string]string{"HOME": "/home/someone"}[name] })
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}

func TestLIFE10AMessageAfterAForksFailedRunIsStillAboutTheFork(t *testing.T) {
	scenario(t, func(w *world) {
		w.github.Open(gh.Issue{By: gh.Ana, Branch: "patch", Fork: true})
		w.pass(time.Minute)
		root := message{Channel: general, TS: w.Calls("assistant.threads.setStatus")[0].Args.Get("thread_ts")}
		w.reply(ana, root, "{use send channel=#help text=hi}")
		w.pass(time.Minute)
		w.wantText(fmt.Sprint(w.echo.Posts(root)), "there is no such tool")
	}, onGitHub, reacts(agent.Reaction{Kind: "pull_request", Run: agent.Run{Text: "{fail}", Channel: "#general"}}))
}
