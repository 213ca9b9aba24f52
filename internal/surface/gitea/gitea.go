// Package gitea connects one bot account on a Gitea or a Forgejo server.
package gitea

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// One adapter serves two surfaces, since Forgejo has kept Gitea's API and webhooks.
const (
	Name    chat.Surface = "gitea"
	Forgejo chat.Surface = "forgejo"
)

// CheckingTakes is the default of Options.CheckingTakes.
const CheckingTakes = 30 * time.Second

// Options describe an app.
type Options struct {
	// On is Name or Forgejo.
	On chat.Surface
	// URL is the server's root, with no final slash.
	URL string
	// Token is the bot account's, and is good for every repository that the account can reach.
	Token, WebhookSecret string
	// Accounts are the users and organisations that are served, by login or id.
	Accounts []string
	// CheckingTakes is how long the server is given to find out whether a pull request merges.
	CheckingTakes time.Duration
}

// Secrets implements surface.Setup.
func (o Options) Secrets() []string { return []string{o.Token, o.WebhookSecret} }

// Open implements surface.Setup.
func (o Options) Open(env surface.Env) surface.Surface {
	return &App{Options: o, env: env.WithBreaker(nil), pageSize: pageSize}
}

// App is a connected bot account.
type App struct {
	Options

	env      surface.Env
	hook     surface.Hook
	pageSize int
	// sink is set once Run has begun.
	sink atomic.Pointer[surface.Sink]

	account   surface.Cache[struct{}, *sdk.User]
	pageLimit surface.Cache[struct{}, int]
	writers   surface.Cache[string, bool]
	attached  surface.Cache[chat.MessageID, []*sdk.Attachment]
	// jobs holds the ids of the jobs of Actions.
	jobs surface.Cache[jobPlace, int64]
	// unmergeable holds when a pull request was first seen not to merge, by its commits.
	unmergeable surface.Cache[string, time.Time]
	// reviewing is held while a review is posted, since an account has one pending review of a pull request.
	reviewing sync.Mutex
}

var _ interface {
	surface.Surface
	surface.Editor
	surface.Finder
	surface.StatusIndicator
	surface.HistoryReader
	surface.Directory
	surface.BacklogReader
	surface.Webhook
	surface.Linker
	surface.Fetcher
	surface.Completer
	surface.Forge
	surface.CommitTracer
	surface.Checker
} = (*App)(nil)

// Limits implements surface.Surface.
func (*App) Limits() chat.Limits {
	return chat.Limits{NeedsMention: true, Steers: true, Whole: true, PlainStatus: true, SweepEvery: 2 * time.Minute}
}

// Run implements surface.Surface.
func (a *App) Run(ctx context.Context, sink surface.Sink) error {
	a.sink.Store(&sink)
	return a.hook.Listen(ctx, sink, func() (surface.Identity, error) {
		self, err := a.self(ctx)
		return surface.Identity{Workspace: a.server(), Self: self.ID}, err
	})
}

// server is the server's address without its scheme. Every server counts its users and repositories from 1, so their
// ids mean nothing without it.
func (o Options) server() string {
	_, address, _ := strings.Cut(o.URL, "://")
	return strings.ToLower(address)
}

// PersonID is how Parley knows a user of this server.
func (o Options) PersonID(user int64) chat.PersonID {
	return chat.PersonID(fmt.Sprint(user, "@", o.server()))
}

// bot is the account that the token belongs to.
func (a *App) bot(ctx context.Context) (*sdk.User, error) {
	return a.account.Get(struct{}{}, time.Hour, func() (*sdk.User, error) {
		user, _, err := a.client(ctx).GetMyUserInfo()
		return user, err
	})
}

func (a *App) self(ctx context.Context) (body.App, error) {
	user, err := a.bot(ctx)
	if err != nil {
		return body.App{}, err
	}
	return body.App{Login: user.UserName, ID: a.PersonID(user.ID)}, nil
}
