// Package slacktest is a strict fake of one Slack workspace: its Web API with the size and rate limits,
// Socket Mode and the Events API with their duplicates and retries, and faults on demand.
package slacktest

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"parley/test/webtest"
)

// The made-up workspace's people and channels.
const (
	Team = "T0HOME"

	Ana      = "U0ANA"
	Ben      = "U0BEN"
	Cy       = "U0CY"
	Guest    = "U0GUEST"
	Outsider = "U0OUTSIDER"

	General = "C0GENERAL"
	Help    = "C0HELP"
	Private = "C0PRIVATE"
)

// Slack is the workspace.
type Slack struct {
	// APIURL and Transport are what a client needs.
	APIURL    string
	Transport *http.Transport

	ctx     context.Context
	stop    func()
	running sync.WaitGroup

	mu          sync.Mutex
	apps        []*App
	messages    map[string][]*Message // by channel
	notices     []Message
	shared      []string // channels that have outsiders
	deactivated []string
	lastTS      int64
	serial      int
	calls       []Call
	violations  []string
	unlimited   bool
	crowded     bool
	fault       func(Call) Fault
	watch       func(Message)
	files       map[string]*File
	bots        map[string]string   // the names of workflows, by id
	members     map[string][]string // by channel, where a test has set them
	groups      []string            // the private channels that a test has added
	// replies holds whose each response_url is, triggers the same for trigger ids, and forms what each person has open.
	replies, triggers map[string]Message
	forms             map[string]Form
}

// App is an app that is installed, and is in every channel.
type App struct {
	ID, User, Bot                     string
	BotToken, AppToken, SigningSecret string

	// Scopes are all that Parley needs, unless a test changes them before it starts.
	Scopes string

	// OrgWide installs it for the whole of Org, and NoHome leaves its Home tab off. A test sets them before it starts.
	OrgWide, NoHome bool
	// OnlyMentions leaves it without the message events.
	OnlyMentions bool

	homes map[string]Home
	slack *Slack
	name  string
	// webhook is nil in Socket Mode.
	webhook  func(*http.Request) (status int, body []byte)
	sockets  []*socket
	slow     map[string]time.Duration
	statuses map[string]threadStatus
	used     map[string][]time.Time
}

// New starts a workspace on loopback.
func New() *Slack { return start(webtest.Serve) }

// NewInMemory starts one that only its Transport reaches, and that works under synctest.
func NewInMemory() *Slack { return start(webtest.InMemory) }

func start(serve func(http.Handler) *webtest.Server) *Slack {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Slack{
		ctx: ctx, messages: map[string][]*Message{}, bots: map[string]string{}, members: map[string][]string{},
		files: map[string]*File{}, replies: map[string]Message{}, triggers: map[string]Message{}, forms: map[string]Form{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", s.serveAPI)
	mux.HandleFunc("/socket/{app}", s.serveSocket)
	mux.HandleFunc("/files/{id}", s.serveFile)
	mux.HandleFunc("/sign-in", serveSignIn)
	mux.HandleFunc("POST /upload/{id}", s.serveUpload)
	mux.HandleFunc("POST /respond/{id}", s.serveResponse)
	server := serve(mux)
	s.APIURL, s.Transport = server.URL+"/api/", server.Transport
	s.stop = func() {
		s.mu.Lock()
		cancel()
		s.mu.Unlock()
		server.Close()
		s.running.Wait()
	}
	return s
}

// Close stops the workspace.
func (s *Slack) Close() { s.stop() }

// Install adds an app.
func (s *Slack) Install(name string) *App {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := "0" + strings.ToUpper(name)
	a := &App{
		ID: "A" + id, User: "U" + id, Bot: "B" + id,
		BotToken: "xoxb-dummy-" + name, AppToken: "xapp-dummy-" + name, SigningSecret: "dummy-signing-secret-" + name,
		Scopes: "app_mentions:read,chat:write,commands,users:read,im:write,files:read,files:write,usergroups:read," +
			"channels:history,groups:history,im:history,mpim:history,channels:read,groups:read,im:read,mpim:read",
		homes: map[string]Home{},
		slack: s, name: name, statuses: map[string]threadStatus{}, used: map[string][]time.Time{},
	}
	s.apps = append(s.apps, a)
	return a
}

// Mention is how a message's text names the app.
func (a *App) Mention() string { return "<@" + a.User + ">" }

// DM is the channel between the app and a person.
func (a *App) DM(person string) string { return "D" + a.User[1:] + "X" + person[1:] }

// Unlimited turns the rate limits off.
func (s *Slack) Unlimited() { s.locked(func() { s.unlimited = true }) }

// Watch has f told of each post and edit by an app. It must not call the workspace.
func (s *Slack) Watch(f func(Message)) { s.locked(func() { s.watch = f }) }

// Calls lists the calls so far to one method, or to all if that is empty.
func (s *Slack) Calls(method string) (calls []Call) {
	s.locked(func() {
		calls = slices.DeleteFunc(slices.Clone(s.calls), func(c Call) bool { return method != "" && c.Method != method })
	})
	return calls
}

// Violations lists what apps did that Slack would refuse, or that would ping people or unfurl links.
func (s *Slack) Violations() (all []string) {
	s.locked(func() { all = slices.Clone(s.violations) })
	return all
}

func (s *Slack) violate(format string, args ...any) {
	s.violations = append(s.violations, fmt.Sprintf(format, args...))
}

func (s *Slack) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// spawn runs f in the background, unless the workspace has stopped. The caller holds the lock.
func (s *Slack) spawn(f func()) {
	if s.ctx.Err() == nil {
		s.running.Go(f)
	}
}

func (s *Slack) url(path string) string { return strings.TrimSuffix(s.APIURL, "/api/") + path }

func (s *Slack) newTS() string {
	s.lastTS = max(s.lastTS+1, time.Now().UnixMicro())
	return fmt.Sprintf("%010d.%06d", s.lastTS/1e6, s.lastTS%1e6)
}

func (s *Slack) newID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%06d", prefix, s.serial)
}
