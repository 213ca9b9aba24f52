// Package slack connects one Slack app, over Socket Mode or the Events API.
package slack

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/lib/panics"
	"parley/internal/surface"
)

// Name is the surface's name.
const Name chat.Surface = "slack"

// callFor bounds one call to the Web API.
const callFor = 15 * time.Second

// Options describe an app.
type Options struct {
	BotToken string
	// AppToken turns on Socket Mode, and SigningSecret the Events API.
	AppToken, SigningSecret string
	// APIURL ends in a slash.
	APIURL string
	// Command is the app's slash command, if it has one.
	Command string
	// StopButton shows Slack's stop button in place of the activity.
	StopButton bool
}

// App is a connected Slack app.
type App struct {
	Options
	surface.Env
	http, transfers *http.Client
	api             *slackapi.Client

	self     surface.Cache[struct{}, identity]
	bots     surface.Cache[chat.PersonID, chat.Person]
	channels surface.Cache[string, chat.Place]
	users    surface.Cache[chat.PersonID, *slackapi.User]
	readable surface.Cache[reader, string]
	// staff is by workspace.
	staff surface.Cache[string, map[string]bool]
	// groups holds the handles of user groups, by id.
	groups  surface.Cache[struct{}, map[string]string]
	deleted deletedThreads
	// used is notified at each look-up of a person.
	used chan struct{}
	// receiver is set while Run runs.
	receiver atomic.Pointer[receiver]
}

var _ interface {
	surface.Surface
	surface.Editor
	surface.Deleter
	surface.Streamer
	surface.Finder
	surface.StatusIndicator
	surface.PrivateNotifier
	surface.HistoryReader
	surface.Directory
	surface.ChannelDirectory
	surface.Checker
	surface.BacklogReader
	surface.Webhook
	surface.Linker
	surface.Fetcher
	surface.Uploader
	surface.Locator
} = (*App)(nil)

// APIURL is Slack's own.
const APIURL = "https://slack.com/api/"

// Secrets implements surface.Setup.
func (o Options) Secrets() []string { return []string{o.BotToken, o.AppToken, o.SigningSecret} }

// Open implements surface.Setup.
func (o Options) Open(env surface.Env) surface.Surface { return New(o, env) }

// New makes no call.
func New(o Options, env surface.Env) *App {
	env = env.WithBreaker(reportsOutage)
	bounded := surface.Bounded{RoundTripper: env.Transport, Bytes: surface.MaxResponse}
	a := &App{Options: o, Env: env, used: make(chan struct{}, 1)}
	a.http = &http.Client{Transport: forwarder{RoundTripper: bounded, app: a}, Timeout: callFor}
	a.api = slackapi.New(
		o.BotToken,
		slackapi.OptionAppLevelToken(o.AppToken),
		slackapi.OptionAPIURL(o.APIURL),
		slackapi.OptionHTTPClient(a.http),
	)
	a.transfers = &http.Client{Transport: env.Transport, Timeout: transferFor}
	return a
}

// Limits implements surface.Surface.
func (a *App) Limits() chat.Limits {
	l := chat.Limits{
		Forms: chat.AnyForm, StatusLasts: 2 * time.Minute, Pings: true,
		// chat.update is in tier 3.
		EditsPerMinute: 50, EditGap: time.Second,
		// Appends are in tier 4. Starts and stops are in tier 2, of whose 20 two are left for repeats.
		// Slack closes a stream after about 5 minutes.
		AppendsPerMinute: 100, Streams: 18, StreamLasts: 4 * time.Minute,
	}
	if a.StopButton {
		l.StatusLasts = time.Hour
		l.PlainStatus = true
	}
	return l
}

// identity is the app's installation. Events name teams unreliably, so it comes from the token.
type identity struct {
	team, enterprise, user, bot string
	// host is that of the workspace's links.
	host string
}

func (a *App) identity(ctx context.Context) (identity, error) {
	return a.self.Get(struct{}{}, 24*time.Hour, func() (identity, error) {
		r, err := a.api.AuthTestContext(ctx)
		if err != nil {
			return identity{}, fault("auth.test", err)
		}
		return identity{
			team: cmp.Or(r.TeamID, r.EnterpriseID), enterprise: r.EnterpriseID, user: r.UserID, bot: r.BotID,
			host: hostOf(r.URL),
		}, nil
	})
}

// Run implements surface.Surface.
func (a *App) Run(ctx context.Context, sink surface.Sink) error {
	self, err := surface.Retry(ctx, func() (identity, error) {
		self, err := a.identity(ctx)
		if err != nil && ctx.Err() == nil {
			a.Log.Warn("cannot sign in to Slack", "err", err)
		}
		return self, err
	})
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w; check bot_token", err)
	}
	if err := sink.Identify(ctx, surface.Identity{Workspace: self.team, Self: chat.PersonID(self.user)}); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	r := &receiver{ctx: ctx, self: self, sink: sink, log: a.Log, app: a}
	var listing sync.WaitGroup
	defer listing.Wait()
	defer r.wait()
	defer cancel()
	listing.Go(func() { panics.Log(a.Log, func() { a.listAhead(ctx, self) }) })
	a.receiver.Store(r)
	defer a.receiver.Store(nil)
	if a.AppToken != "" {
		return a.runSocket(ctx, r)
	}
	r.listening(true)
	<-ctx.Done()
	return nil
}
