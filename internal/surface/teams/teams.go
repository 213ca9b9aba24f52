// Package teams connects one Microsoft Teams bot, in one tenant.
package teams

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Name is the surface's name.
const Name chat.Surface = "teams"

// Options describe a bot.
type Options struct {
	AppID, ClientSecret, Tenant string
	// These differ in the government and China clouds. The bot's token is sent to no host but ServiceURL's.
	ServiceURL, LoginURL, MetadataURL, Issuer string
	// GraphURL is the only host that gets the token for Graph. If it is empty, nothing is read through Graph.
	GraphURL string
}

// Secrets implements surface.Setup.
func (o Options) Secrets() []string { return []string{o.ClientSecret} }

// Open implements surface.Setup.
func (o Options) Open(env surface.Env) surface.Surface {
	signIn := o.LoginURL + "/" + o.Tenant + "/oauth2/v2.0/token"
	credentials := func(resource string) *surface.Credentials {
		return &surface.Credentials{URL: signIn, ID: o.AppID, Secret: o.ClientSecret, Scope: resource + "/.default"}
	}
	return &App{
		Options: o, env: env.WithBreaker(nil),
		credentials: credentials(o.Issuer), graphCredentials: credentials(o.GraphURL),
	}
}

// App is a connected bot.
type App struct {
	Options
	env                           surface.Env
	hook                          surface.Hook
	credentials, graphCredentials *surface.Credentials
	keys                          surface.Cache[time.Duration, gjson.Result]
	// lastKeys stands in while the keys cannot be fetched.
	lastKeys atomic.Pointer[gjson.Result]
	people   surface.Cache[chat.PersonID, chat.Person]
	// handles holds the ids, beginning with "29:", by which this bot addresses people.
	handles surface.Cache[chat.PersonID, string]
	// These are by channel. A place is what a delivery said of its type, and a refusal is Graph's, to read it.
	places   surface.Cache[string, chat.Place]
	routes   surface.Cache[string, route]
	teams    surface.Cache[string, team]
	refusals surface.Cache[string, error]
	// tags holds the tags of the bot's recent posts, and joined the threads that those are in.
	tags   surface.Cache[postID, string]
	joined surface.Cache[chat.Thread, struct{}]
}

var _ interface {
	surface.Surface
	surface.Editor
	surface.StatusIndicator
	surface.PrivateNotifier
	surface.Directory
	surface.Webhook
	surface.Fetcher
	surface.Locator
	surface.ReaderDirectory
	surface.Checker
	surface.Deleter
	surface.Finder
	surface.HistoryReader
	surface.ChannelReader
	surface.LinkReader
	surface.BacklogReader
	surface.Recaller
} = (*App)(nil)

// Limits implements surface.Surface. A whole channel may have 1,800 sends in an hour.
func (*App) Limits() chat.Limits {
	return chat.Limits{Forms: chat.OnCard, EditsPerMinute: 30, EditGap: 1500 * time.Millisecond,
		StatusGap: 10 * time.Second, Pings: true}
}

// botPrefix begins the id of every bot.
const botPrefix = "28:"

func (a *App) self() chat.PersonID { return chat.PersonID(botPrefix + a.AppID) }

// Run implements surface.Surface.
func (a *App) Run(ctx context.Context, sink surface.Sink) error {
	return a.hook.Listen(ctx, sink, func() (surface.Identity, error) {
		_, err := a.credentials.Bearer(ctx, a.env)
		return surface.Identity{Workspace: a.Tenant, Self: a.self()}, err
	})
}
