// Package slack connects one Slack app, over Socket Mode or the Events API.
package slack

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	slackapi "github.com/slack-go/slack"

	"parley/internal/chat"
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
	// Transport carries calls and the socket.
	Transport http.RoundTripper
	Log       *slog.Logger
}

// App is a connected Slack app.
type App struct {
	Options
	http, transfers *http.Client
	api             *slackapi.Client

	self     cache[struct{}, identity]
	people   cache[chat.PersonID, chat.Person]
	channels cache[string, chat.Place]
	// receiver is set while Run runs.
	receiver atomic.Pointer[receiver]
}

var _ interface {
	surface.Surface
	surface.Editor
	surface.Finder
	surface.Cuer
	surface.Whisperer
	surface.Historian
	surface.Directory
	surface.Catcher
	surface.Webhook
	surface.Linker
	surface.Fetcher
	surface.Uploader
	surface.Opener
} = (*App)(nil)

// New makes no call.
func New(o Options) *App {
	a := &App{Options: o, http: &http.Client{Transport: o.Transport, Timeout: callFor}, transfers: &http.Client{Transport: o.Transport, Timeout: transferFor}}
	a.api = slackapi.New(o.BotToken, slackapi.OptionAppLevelToken(o.AppToken), slackapi.OptionAPIURL(o.APIURL), slackapi.OptionHTTPClient(a.http))
	// Who someone is decides whether they are served, so a change must show soon.
	a.self.keep, a.people.keep, a.channels.keep = 24*time.Hour, 5*time.Minute, 5*time.Minute
	return a
}

// Limits implements surface.Surface.
func (a *App) Limits() chat.Limits {
	// chat.update is in tier 3.
	l := chat.Limits{Forms: chat.AnyForm, EditsPerMinute: 50, EditGap: time.Second, CueLasts: 2 * time.Minute}
	if a.StopButton {
		l.CueLasts = time.Hour
	}
	return l
}

// identity is the app's installation. Events name teams unreliably, so it comes from the token.
type identity struct {
	team, enterprise, user, bot string
}

func (a *App) identity(ctx context.Context) (identity, error) {
	return a.self.get(struct{}{}, func() (identity, error) {
		r, err := a.api.AuthTestContext(ctx)
		if err != nil {
			return identity{}, fault("auth.test", err)
		}
		return identity{team: cmp.Or(r.TeamID, r.EnterpriseID), enterprise: r.EnterpriseID, user: r.UserID, bot: r.BotID}, nil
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
	r := &receiver{ctx: ctx, self: self, sink: sink, log: a.Log}
	defer r.wait()
	defer cancel()
	a.receiver.Store(r)
	defer a.receiver.Store(nil)
	if a.AppToken != "" {
		return a.runSocket(ctx, r)
	}
	r.listening(true)
	<-ctx.Done()
	return nil
}
