package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"parley/internal/app/cli"
	"parley/internal/app/cli/host"
	"parley/internal/runtime/acp"
	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/connectortest"
	"parley/test/pgtest"
	"parley/test/runtimetest"
	"parley/test/sandboxtest"
	"parley/test/scripted"
	"parley/test/servertest"
	"parley/test/slacktest"
)

// TestMain puts this binary on PATH as parley, so that the server too runs under the race detector.
func TestMain(m *testing.M) {
	testscript.Main(withDatabase{m},
		map[string]func(){"parley": func() { os.Exit(cli.Main(host.Server)) }, "bank": connectortest.Main})
}

type withDatabase struct{ *testing.M }

func (m withDatabase) Run() int {
	defer pgtest.Stop()
	return m.M.Run()
}

const (
	ana, ben = slacktest.Ana, slacktest.Ben
	label    = "[AI agent]"
)

type message = slacktest.Message

// rig is a server with one agent, echo, in a workspace.
type rig struct {
	testing.TB
	server     *servertest.Server
	slack      *slacktest.Slack
	app, scout *slacktest.App
	model      *scripted.Server
}

// setUp is what a test adds to the configuration: at the top, in the agent, and in its Slack app.
type setUp struct {
	top, agent string
	// second adds another agent, scout.
	second  bool
	webhook bool
	script  func(*scripted.Call)
	// prepare runs when the configuration is written and the server has not started.
	prepare func(*rig)
}

func programs(t testing.TB) string {
	return fmt.Sprintf("runtimes: {claude: {path: %q}, codex: {path: %q}, opencode: {path: %q}}\n",
		runtimetest.Program(t, claude.Release), runtimetest.Program(t, codex.Release),
		runtimetest.Program(t, acp.OpenCodeRelease))
}

func onBothRuntimes(t *testing.T, s setUp, test func(*rig)) {
	t.Parallel()
	for _, runtime := range []string{claude.Name, codex.Name} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, runtime, s))
		})
	}
}

func newRig(t testing.TB, runtime string, s setUp) *rig {
	if s.script == nil {
		s.script = scripted.Obey
	}
	r := &rig{TB: t, slack: slacktest.New(), model: scripted.New(s.script)}
	t.Cleanup(r.slack.Close)
	t.Cleanup(r.model.Close)
	r.app = r.slack.Install("echo")
	receive := "app_token: " + r.app.AppToken
	if s.webhook {
		receive = "signing_secret: " + r.app.SigningSecret
	}
	if s.second {
		r.scout = r.slack.Install("scout")
		s.agent += fmt.Sprintf("\n  scout: {runtime: %s, slack: {api_url: %q, bot_token: %s, app_token: %s}}", runtime,
			r.slack.APIURL, r.scout.BotToken, r.scout.AppToken)
	}
	if !strings.Contains(s.agent, "spare_for") {
		s.agent = "spare_for: 0s\n    " + s.agent
	}
	binary, err := exec.LookPath("parley")
	r.must(err)
	r.server, err = servertest.New(binary, t.TempDir(), r.model, fmt.Sprintf(
		"%s%s\nagents:\n  echo:\n    runtime: %s\n    slack: {api_url: %q, bot_token: %s, %s}\n    %s\n",
		programs(t), s.top, runtime, r.slack.APIURL, r.app.BotToken, receive, s.agent))
	r.must(err)
	if s.prepare != nil {
		s.prepare(r)
	}
	t.Cleanup(r.finish)
	r.start()
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) start() {
	r.Helper()
	before := strings.Count(r.server.Log(), "msg=listening")
	if r.scout != nil {
		before++
	}
	r.must(r.server.Start())
	r.until("the app listens", func() bool { return strings.Count(r.server.Log(), "msg=listening") > before })
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	sandboxtest.Eventually(r, what, done)
}

func (r *rig) finish() {
	if err := r.server.Stop(); err != nil {
		r.Errorf("the server ended with %v", err)
	}
	for _, v := range r.slack.Violations() {
		r.Error(v)
	}
	log := r.server.Log()
	for _, unwanted := range []string{scripted.Key, r.app.BotToken, r.app.AppToken, "DATA RACE", "goroutine "} {
		if strings.Contains(log, unwanted) {
			r.Errorf("the log has %q", unwanted)
		}
	}
	if r.Failed() {
		r.Log(log)
	}
}

func (r *rig) ask(text string) message {
	return r.slack.Say(ana, slacktest.General, r.app.Mention()+" "+slacktest.Escape(text))
}

func (r *rig) reply(user string, in message, text string) message {
	return r.slack.Reply(user, in, slacktest.Escape(text))
}

func (r *rig) parley(args ...string) string {
	out, _ := r.server.Command(args...).CombinedOutput()
	return string(out)
}

// settled waits until all that m is owed has been posted, and returns its thread without the labels and notes.
func (r *rig) settled(m message) (shown []string) {
	r.Helper()
	r.until(fmt.Sprintf("%.80q has its outcome", m.Text), func() bool {
		why := r.parley("why", m.Link())
		return (strings.Contains(why, "was answered") || strings.Contains(why, "turn ended")) &&
			!strings.Contains(why, "on its way") && !strings.Contains(why, "is running") && !strings.Contains(why, "waiting for")
	})
	for _, post := range r.app.Posts(m) {
		if !strings.HasPrefix(post.Text, label) || strings.Contains(post.Top(), "Working") {
			r.Errorf("%.200q has no label, or its clock is still up", post)
		}
		shown = append(shown, strings.TrimSpace(post.Body()+"\n"+post.Plain()))
	}
	return shown
}

// want checks the whole thread once m has had its outcome.
func (r *rig) want(m message, shown ...string) {
	r.Helper()
	if got := r.settled(m); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", shown) {
		r.Errorf("the thread shows\n%.600q, want\n%q", got, shown)
	}
	if status := r.app.Status(m); status != "" {
		r.Errorf("the status is still %q", status)
	}
}

// followUp sends a reply, and returns the last message of its answer.
func (r *rig) followUp(in message, text string) string {
	r.Helper()
	shown := r.settled(r.reply(ana, in, text))
	return shown[len(shown)-1]
}

// command sends one, and returns what the thread is told.
func (r *rig) command(in message, text string) string {
	r.Helper()
	before := len(r.app.Posts(in))
	r.reply(ana, in, text)
	r.until(text+" is answered", func() bool { return len(r.app.Posts(in)) > before })
	return r.app.Posts(in)[before].Plain()
}

func (r *rig) wantText(got string, pieces ...string) {
	r.Helper()
	for _, piece := range pieces {
		if !strings.Contains(got, piece) {
			r.Errorf("%q is not in %.2000q", piece, got)
		}
	}
}

// newest is the id of the newest conversation.
func (r *rig) newest() (id string) {
	var latest time.Time
	for _, t := range gjson.Get(r.parley("threads", "--json"), "threads").Array() {
		if started := t.Get("started").Time(); started.After(latest) {
			id, latest = t.Get("id").Str, started
		}
	}
	return id
}

// sleep waits until no conversation has a working copy.
func (r *rig) sleep() {
	r.Helper()
	r.until("the conversations are asleep", func() bool {
		found, _ := filepath.Glob(filepath.Join(r.server.Dir, "data/conversations/*"))
		return len(found) == 0
	})
}

// edit changes the configuration, and waits until the server has logged that.
func (r *rig) edit(old, replacement, logged string) {
	r.Helper()
	before := strings.Count(r.server.Log(), logged)
	text, err := os.ReadFile(r.server.Config())
	r.must(err)
	r.must(os.WriteFile(r.server.Config(), []byte(strings.Replace(string(text), old, replacement, 1)), 0o644))
	r.until("the server logs "+logged, func() bool { return strings.Count(r.server.Log(), logged) > before })
}
