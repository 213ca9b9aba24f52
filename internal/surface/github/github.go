// Package github connects one GitHub App.
package github

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// Name is the surface's name.
const Name chat.Surface = "github"

// Options describe an app.
type Options struct {
	// PrivateKey is PEM.
	AppID, PrivateKey, WebhookSecret string
	// URL is the site's and APIURL its API's, with no final slash.
	URL, APIURL string
	// Accounts are the users and organisations that are served besides the app's owner, by login or id.
	Accounts []string
}

// Secrets implements surface.Setup.
func (o Options) Secrets() []string { return []string{o.PrivateKey, o.WebhookSecret} }

// Open implements surface.Setup.
func (o Options) Open(env surface.Env) surface.Surface {
	return &App{Options: o, env: env.WithBreaker(nil)}
}

// ValidKey reports whether this is an app's private key.
func ValidKey(pem string) bool {
	_, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(pem))
	return err == nil
}

// App is a connected GitHub App.
type App struct {
	Options

	env  surface.Env
	hook surface.Hook

	registration surface.Cache[struct{}, registration]
	// tokens are those that the app uses itself.
	tokens  surface.Cache[tokenKey, token]
	authors surface.Cache[chat.PersonID, forge.Author]
	writers surface.Cache[string, bool]
	// reactions holds the id of each reaction that shows a status, by its message.
	reactions sync.Map
}

var _ interface {
	surface.Surface
	surface.Editor
	surface.Finder
	surface.StatusIndicator
	surface.HistoryReader
	surface.Fetcher
	surface.Directory
	surface.BacklogReader
	surface.Webhook
	surface.Linker
	surface.Completer
	surface.Forge
	surface.WorkflowTokens
	surface.Checker
} = (*App)(nil)

// Limits implements surface.Surface.
func (*App) Limits() chat.Limits {
	return chat.Limits{NeedsMention: true, Steers: true, Whole: true, SweepEvery: 2 * time.Minute}
}

// Run implements surface.Surface.
func (a *App) Run(ctx context.Context, sink surface.Sink) error {
	return a.hook.Listen(ctx, sink, func() (surface.Identity, error) {
		slug, err := a.self(ctx)
		return surface.Identity{Self: appID(slug)}, err
	})
}

// appID cannot be taken for a person's, which is a number.
func appID(slug string) chat.PersonID { return chat.PersonID("app/" + strings.ToLower(slug)) }

func (a *App) self(ctx context.Context) (string, error) {
	app, err := a.registered(ctx)
	return app.slug, err
}
