package scenario

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/agent"
	"parley/internal/app/ops"
	"parley/internal/app/server"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/gateway/egress"
	"parley/internal/gateway/model"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/people/usage"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/surface"
	"parley/internal/surface/slack"
	"parley/internal/workspace/disk"
	"parley/internal/workspace/snapshot"
	"parley/internal/workspace/worker"
	"parley/test/discordtest"
	"parley/test/githubtest"
	"parley/test/lineartest"
	"parley/test/scripted"
	"parley/test/slacktest"
	"parley/test/surfacetest"
	"parley/test/teamstest"
	"parley/test/webtest"
)

const (
	apiKey = scripted.Key + "-shared"
	label  = "[AI agent]"

	ana, ben = slacktest.Ana, slacktest.Ben
	general  = slacktest.General
)

type message = slacktest.Message

// world is a workspace with two agents, echo and scout, and the node that runs them.
type world struct {
	*testing.T
	*slacktest.Slack
	echo, scout *slacktest.App
	agent       *fakeAgent
	model       *scripted.Server
	// hosts is all that the node reaches besides Slack.
	hosts webtest.Hosts

	// These are read at each start. settings are echo's.
	settings          agent.Agent
	watch             map[string][]string
	stopButton, plans bool
	users             []account.Account
	publicURL         string
	oidc              account.OIDC
	// others are more agents, which are in the rooms alone.
	others      []chat.AgentID
	maxRunning  int
	forgetAfter time.Duration
	blobs       snapshot.BlobStore
	diskFull    atomic.Bool
	prices      usage.Prices
	// noTerminals makes the sandbox one that can have none.
	noTerminals bool
	// vendors are providers beside anthropic.
	vendors []login.Vendor

	// Each of these is nil unless a scenario puts echo there.
	github    *githubtest.GitHub
	linear    *lineartest.Linear
	teams     *teamstest.Teams
	discord   *discordtest.Discord
	elsewhere map[chat.Surface]elsewhere

	apps    surface.Apps
	dir     string
	log     bytes.Buffer
	node    *server.Node
	stop    func()
	outside outside
}

// migrated is an empty database. Making one takes longer than most scenarios do.
var migrated []byte

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "rules-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	db, err := store.OpenSQLite(context.Background(), filepath.Join(dir, "parley.db"))
	if err == nil {
		db.Close()
		migrated, err = os.ReadFile(filepath.Join(dir, "parley.db"))
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

// scenario runs a test in a world that has started.
func scenario(t *testing.T, test func(*world), adjust ...func(*world)) {
	t.Parallel()
	surfacetest.Bubble(t, func(t *testing.T) {
		w := &world{T: t, Slack: slacktest.NewInMemory(), agent: &fakeAgent{}, dir: t.TempDir(), settings: settings("echo")}
		w.model = scripted.NewInMemory(scripted.Obey)
		w.elsewhere = map[chat.Surface]elsewhere{}
		w.hosts = webtest.Hosts{"model.invalid": w.model}
		w.echo, w.scout = w.Install("echo"), w.Install("scout")
		if err := os.WriteFile(filepath.Join(w.dir, "parley.db"), migrated, 0o600); err != nil {
			t.Fatal(err)
		}
		defer w.finish()
		for _, f := range adjust {
			f(w)
		}
		w.start()
		test(w)
	})
}

func settings(id chat.AgentID) agent.Agent {
	return agent.Agent{
		ID: id, Handle: string(id), Runtime: "fake", Provider: model.Anthropic, MaxSteps: 100,
		Allow: route.Allow{Members: true}, Follow: route.FollowOwn, WarmFor: 10 * time.Minute,
		// The fake sandbox runs nothing that could be built ahead.
		NoPrebuild: true,
	}
}

func (w *world) start() {
	db, err := store.OpenSQLite(w.Context(), filepath.Join(w.dir, "parley.db"))
	if err != nil {
		w.Fatal(err)
	}
	masker := secret.NewMasker(apiKey)
	log := slog.New(slog.NewTextHandler(&w.log, &slog.HandlerOptions{ReplaceAttr: masker.Attr}))
	apps := surface.Apps{}
	for name, a := range map[string]*slacktest.App{"echo": w.echo, "scout": w.scout} {
		apps[chat.AppID(name)] = surface.App{ID: chat.AppID(name), Agent: chat.AgentID(name), On: slack.Name,
			Watch: w.watch[name], Surface: slack.New(slack.Options{
				BotToken: a.BotToken, AppToken: a.AppToken, APIURL: w.APIURL, StopButton: w.stopButton, Command: "/echo",
			}, surface.Env{Transport: w.Transport, Log: log})}
	}
	for on, e := range w.elsewhere {
		app := e.open(on, log)
		apps[app.ID] = app
	}
	w.apps = apps
	node := server.NewNode(server.Parts{
		Store: db, Member: &cluster.Member{ID: "node", Lease: 30 * time.Second}, Masker: masker, Log: log,
		Sealer: secret.NewSealer([secret.KeySize]byte{1}), ConsoleURL: consoleURL, PublicURL: w.publicURL,
		Launcher: &worker.Launcher{Dir: w.dir, Transport: w.hosts, Sandbox: w.agent, Terminals: !w.noTerminals,
			Remote: w.agent.pods != nil,
			Egress: egress.Options{Resolve: w.outside.resolve, Dial: w.outside.dial},
			Disk:   disk.NewGuard(w.dir, w.space, log)}, Blobs: w.blobs, Sources: stillSources{},
	}, w.configuration())
	ctx, cancel := context.WithCancel(w.Context())
	done := make(chan error)
	go func() { done <- node.Run(ctx) }()
	w.node, w.stop = node, func() {
		cancel()
		if err := <-done; err != nil {
			w.Error(err)
		}
		db.Close()
		w.stop = func() {}
	}
	w.pass(time.Second)
}

// space is that of a disk so small that it needs no ballast.
func (w *world) space() disk.Space {
	if w.diskFull.Load() {
		return disk.Space{Total: 30, Free: 2}
	}
	return disk.Space{Total: 30, Free: 1 << 40}
}

func (w *world) configuration() server.Settings {
	vendors := []login.Vendor{{Name: "fake", Plans: w.plans,
		Settings: model.Settings{
			Provider: model.Anthropic, Kind: model.KindAnthropic, APIKey: apiKey, BaseURL: "http://model.invalid",
		}}}
	vendors = append(vendors, w.vendors...)
	for _, s := range w.settings.Servers {
		if s.Personal != "" {
			vendors = append(vendors, login.ConnectionTo(s))
		}
	}
	agents := agent.Set{"echo": w.settings, "scout": settings("scout")}
	for _, id := range w.others {
		agents[id] = settings(id)
	}
	return server.Settings{
		Agents: agents, Apps: w.apps, Label: label, Drain: 20 * time.Second,
		Runtimes: map[string]runtime.Runtime{"fake": w.agent, "other": w.agent}, Prices: w.prices, Users: w.users,
		MaxRunning: cmp.Or(w.maxRunning, 1000), ForgetAfter: w.forgetAfter,
		Vendors: vendors,
	}
}

// reload brings the running node up to date with the world's settings.
func (w *world) reload() {
	w.node.Configure(w.configuration())
	w.pass(time.Second)
}

// execute changes the database behind a stopped node's back.
func (w *world) execute(statement string) {
	db, err := sql.Open("sqlite", filepath.Join(w.dir, "parley.db"))
	if err == nil {
		defer db.Close()
		_, err = db.Exec(statement)
	}
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) restart() {
	w.stop()
	w.start()
}

// crash leaves the database and Slack as they are at this instant, as kill -9 would.
func (w *world) crash() {
	synctest.Wait()
	copied := w.TempDir()
	if err := os.CopyFS(copied, os.DirFS(w.dir)); err != nil {
		w.Fatal(err)
	}
	w.FailFor(time.Hour, slacktest.Fault{Status: 503})
	w.echo.Mute()
	w.stop()
	w.Inject(nil)
	w.dir = copied
}

// finish checks what holds in every scenario.
func (w *world) finish() {
	w.stop()
	w.Close()
	for _, v := range w.Violations() {
		w.Errorf("SHOW-7: %s", v)
	}
	for _, c := range w.Calls("") {
		if text := c.Args.Get("text") + c.Args.Get("initial_comment"); text != "" && !strings.HasPrefix(text, label) {
			w.Errorf("SHOW-10: %q has no label", c.Args.Get("text"))
		}
		if strings.Contains(c.Args.Encode(), apiKey[:8]) {
			w.Errorf("SHOW-7: the key is in %v", c.Args)
		}
	}
	if strings.Contains(w.log.String(), scripted.Key) || strings.Contains(w.log.String(), "goroutine ") ||
		w.agent.open != 0 {
		w.Errorf("the log has the key or a panic, or %d agents are left", w.agent.open)
	}
	if w.Failed() {
		w.Log(w.log.String())
	}
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// ask mentions echo in a new thread, and reply answers in one. Each then lets a moment pass.
func (w *world) ask(text string) message { return w.say(ana, general, w.echo.Mention()+" "+text) }

func (w *world) say(user, channel, text string) message {
	defer w.pass(1500 * time.Millisecond)
	return w.Say(user, channel, text)
}

func (w *world) reply(user string, in message, text string) message {
	defer w.pass(1500 * time.Millisecond)
	return w.Reply(user, in, text)
}

// screen is an app's messages in a thread, less the label, with "|" for a line's end.
func screen(app *slacktest.App, in message) (all []string) {
	for _, m := range app.Posts(in) {
		all = append(all, strings.ReplaceAll(strings.TrimSpace(strings.TrimPrefix(m.String(), label)), "\n", "|"))
	}
	return all
}

func (w *world) want(in message, shown ...string) {
	w.Helper()
	if got := screen(w.echo, in); !slices.Equal(got, shown) {
		w.Errorf("the thread shows\n%q, want\n%q", got, shown)
	}
}

func (w *world) wantStatus(in message, status string) {
	w.Helper()
	if got := w.echo.Status(in); got != status {
		w.Errorf("the status is %q, want %q", got, status)
	}
}

// wantWhy checks echo's reason, asked for by the message's link.
func (w *world) wantWhy(m message, reason route.Reason) (sentence string) {
	w.Helper()
	all, err := w.node.Ops.Explainer.Why(w.Context(), ops.Local, m.Link())
	if err != nil {
		all, err = w.whyAsSender(m)
	}
	for _, e := range all {
		if e.Agent == "echo" && e.Reason == reason && strings.Contains(e.Say, "echo") {
			return e.Say
		}
	}
	w.Errorf("ADDR-9: %q has the reasons %+v, %v; want %s", m.Text, all, err, reason)
	return ""
}

func (w *world) wantPrompts(n int) {
	w.Helper()
	if got := w.agent.allPrompts(); len(got) != n {
		w.Errorf("the agent had %d prompts, want %d: %q", len(got), n, got)
	}
}

// wantPrompt checks that the newest prompt has these pieces in order, and none that begins with "!".
func (w *world) wantPrompt(pieces ...string) {
	w.Helper()
	all := w.agent.allPrompts()
	prompt := all[len(all)-1]
	rest := prompt
	for _, piece := range pieces {
		unwanted, negated := strings.CutPrefix(piece, "!")
		found := !strings.Contains(prompt, unwanted)
		if !negated {
			_, rest, found = strings.Cut(rest, piece)
		}
		if !found {
			w.Fatalf("%q does not hold for the prompt\n%s", piece, prompt)
		}
	}
}

// told is the newest thing that a person alone was shown.
func (w *world) told(user string) message {
	w.Helper()
	all := w.PrivateNotices(user)
	if len(all) == 0 {
		w.Fatalf("%s was told nothing", user)
	}
	return all[len(all)-1]
}

// last is echo's newest message in a thread.
func (w *world) last(in message) message {
	all := w.echo.Posts(in)
	return all[len(all)-1]
}

// command sends one and returns what the thread is told.
func (w *world) command(in message, text string) string {
	w.reply(ana, in, text)
	return w.last(in).Plain()
}

func (w *world) wantText(got string, pieces ...string) {
	w.Helper()
	for _, piece := range pieces {
		if !strings.Contains(got, piece) {
			w.Errorf("%q is not in %q", piece, got)
		}
	}
}

// wantNotStored looks through every file in the data folder, the database's own included.
func (w *world) wantNotStored(text string) {
	w.Helper()
	err := filepath.WalkDir(w.dir, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
			w.Errorf("%s holds %q", path, text)
		}
		return err
	})
	if err != nil {
		w.Error(err)
	}
}
