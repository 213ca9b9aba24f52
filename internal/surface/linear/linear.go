// Package linear connects one Linear app, as an agent that people mention or hand issues to.
package linear

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Name is the surface's name.
const Name chat.Surface = "linear"

// Options describe an app that has client credentials switched on.
type Options struct {
	ClientID, ClientSecret, WebhookSecret string
	// APIURL and UploadsURL have no final slash.
	APIURL, UploadsURL string
}

// Secrets implements surface.Setup.
func (o Options) Secrets() []string { return []string{o.ClientSecret, o.WebhookSecret} }

// Open implements surface.Setup.
func (o Options) Open(env surface.Env) surface.Surface {
	return &App{Options: o, env: env.WithBreaker(nil), credentials: surface.Credentials{
		URL: o.APIURL + "/oauth/token", ID: o.ClientID, Secret: o.ClientSecret,
		Scope: "read,write,app:mentionable,app:assignable",
	}}
}

// App is a connected Linear app.
type App struct {
	Options
	env         surface.Env
	hook        surface.Hook
	credentials surface.Credentials
	viewer      surface.Cache[struct{}, gjson.Result]
	people      surface.Cache[chat.PersonID, chat.Person]
	issues      surface.Cache[string, chat.Place]
}

var _ interface {
	surface.Surface
	surface.Finder
	surface.StatusIndicator
	surface.ProgressIndicator
	surface.HistoryReader
	surface.LinkReader
	surface.LinkKeeper
	surface.Directory
	surface.ChannelDirectory
	surface.Webhook
	surface.Fetcher
	surface.Checker
} = (*App)(nil)

// Limits implements surface.Surface. A session turns stale after 30 minutes of silence.
func (*App) Limits() chat.Limits {
	return chat.Limits{NeedsMention: true, Steers: true, Whole: true, StatusLasts: 25 * time.Minute,
		StatusGap: 10 * time.Second, AwaitsReply: true}
}

// Fits implements surface.Surface. Linear states no limit.
func (*App) Fits(body string) bool { return len(body) <= 30_000 }

// Run implements surface.Surface.
func (a *App) Run(ctx context.Context, sink surface.Sink) error {
	return a.hook.Listen(ctx, sink, func() (surface.Identity, error) {
		self, err := a.self(ctx)
		return surface.Identity{Workspace: self.Get("organization.id").Str, Self: chat.PersonID(self.Get("id").Str)}, err
	})
}

func (a *App) self(ctx context.Context) (gjson.Result, error) {
	return a.viewer.Get(struct{}{}, 24*time.Hour, func() (gjson.Result, error) {
		return query(ctx, a, `query { viewer { id name displayName app organization { id name urlKey } } }`, struct{}{})
	})
}

// query returns the one field that a query asks for.
func query[Variables any](ctx context.Context, a *App, text string, variables Variables) (gjson.Result, error) {
	body := surface.JSON(struct {
		Query     string    `json:"query"`
		Variables Variables `json:"variables"`
	}{text, variables})
	call := surface.Call{Name: "graphql", Method: http.MethodPost, URL: a.APIURL + "/graphql", Body: body}
	r, err := a.credentials.Do(ctx, a.env, call)
	if r.Get("errors.0.extensions.code").Str == "AUTHENTICATION_ERROR" {
		// A token can be revoked at any time in its 30 days.
		a.credentials.Forget()
		r, err = a.credentials.Do(ctx, a.env, call)
	}
	return r.Get("data.@values.0"), queryError(r, err)
}

// queryError sorts a query's failure, which GraphQL reports in the body whatever the status is.
func queryError(r surface.Reply, callErr error) error {
	first := r.Get("errors.0")
	code := first.Get("extensions.code").Str
	message := chat.Clip(first.Get("message").Str, 200)
	switch {
	case code == "RATELIMITED":
		reset, _ := strconv.ParseInt(r.Header.Get("X-RateLimit-Requests-Reset"), 10, 64)
		wait := min(max(time.Until(time.UnixMilli(reset)), time.Second), 5*time.Minute)
		return &surface.Error{Fault: surface.Throttled, RetryAfter: wait, Err: errors.New("rate limited")}
	case callErr != nil:
		return callErr
	case strings.HasPrefix(code, "INTERNAL"):
		return errors.New(message)
	case first.Exists():
		return surface.Refusal(message)
	case !r.Get("data").IsObject():
		return errors.New("graphql: the answer has no data")
	}
	return nil
}

type byID struct {
	ID string `json:"id"`
}

// Person implements surface.Directory.
func (a *App) Person(ctx context.Context, _ chat.Address, who chat.Person) (chat.Person, error) {
	return a.people.Get(who.ID, 5*time.Minute, func() (chat.Person, error) {
		u, err := query(ctx, a, `query($id: String!) { user(id: $id) { name app guest active } }`, byID{string(who.ID)})
		member := u.Get("active").Bool() && !u.Get("guest").Bool()
		return chat.Person{ID: who.ID, Name: u.Get("name").Str, Bot: u.Get("app").Bool(), Member: member}, err
	})
}

// Place implements surface.ChannelDirectory. A delivery does not say whether an issue's team is private.
func (a *App) Place(ctx context.Context, in chat.Thread) (chat.Place, error) {
	return a.issues.Get(in.Channel, 5*time.Minute, func() (chat.Place, error) {
		issue, err := query(ctx, a, `query($id: String!) { issue(id: $id) { team { visibility } } }`, byID{in.Channel})
		if err != nil && !surface.Classify(err).Final() {
			return chat.Place{}, err
		}
		// A session that is not on an issue has no team, and neither has an issue that the app cannot see.
		return chat.Place{Private: issue.Get("team.visibility").Str != "public"}, nil
	})
}

// Check implements surface.Checker.
func (a *App) Check(ctx context.Context, _ []string) (string, error) {
	self, err := a.self(ctx)
	name := chat.Clip(self.Get("name").Str, 80)
	organization := chat.Clip(self.Get("organization.name").Str, 80)
	return fmt.Sprintf("@%s in %s", name, organization), err
}
