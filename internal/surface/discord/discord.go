// Package discord connects one Discord bot, over the Gateway.
package discord

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/roster"
	"parley/internal/surface"
)

// Name is the surface's name.
const Name chat.Surface = "discord"

// Snowflake matches an id.
const Snowflake = roster.Snowflake

var snowflake = regexp.MustCompile(Snowflake)

// Options describe a bot.
type Options struct {
	Token string
	// Guilds are the servers whose members count as the owner's own people.
	Guilds []string
	// Command is the slash command without its slash, if there is one.
	Command string
	// APIURL has no final slash.
	APIURL string
}

// Secrets implements surface.Setup.
func (o Options) Secrets() []string { return []string{o.Token} }

// Open implements surface.Setup.
func (o Options) Open(env surface.Env) surface.Surface {
	return &App{Options: o, env: withPace(env).WithBreaker(nil), limiter: newLimiter()}
}

// App is a connected bot.
type App struct {
	Options
	env surface.Env
	// objects holds what is read by its path and seldom changes.
	objects surface.Cache[string, gjson.Result]
	limiter *limiter
}

var _ interface {
	surface.Surface
	surface.Editor
	surface.Deleter
	surface.Finder
	surface.StatusIndicator
	surface.PrivateNotifier
	surface.HistoryReader
	surface.ChannelReader
	surface.LinkReader
	surface.Directory
	surface.ChannelDirectory
	surface.BacklogReader
	surface.Linker
	surface.Fetcher
	surface.Attacher
	surface.Locator
	surface.ReaderDirectory
	surface.Checker
} = (*App)(nil)

// Limits implements surface.Surface. A channel takes about five calls in five seconds.
func (*App) Limits() chat.Limits {
	return chat.Limits{
		Forms: chat.OneField, EditsPerMinute: 600, EditGap: 1500 * time.Millisecond, StatusLasts: 10 * time.Second,
		Pings: true,
	}
}

const userAgent = "DiscordBot (https://parley.invalid, 1)"

// call calls the API as the bot, with a body of JSON if there is one.
func (a *App) call(ctx context.Context, method, path string, body []byte) (surface.Reply, error) {
	return a.send(ctx, method, path, body, "")
}

// send is call for a body of any type. It keeps to the rate limits.
func (a *App) send(ctx context.Context, method, path string, body []byte, contentType string) (surface.Reply, error) {
	return a.limiter.do(ctx, routeOf(method, path), func() (surface.Reply, error) {
		return a.env.Do(ctx, surface.Call{
			Name: method + " " + path, Method: method, URL: a.APIURL + path,
			Authorization: "Bot " + a.Token, Agent: userAgent, Body: body, Type: contentType,
		})
	})
}

// goneOrHidden reports whether a reply says that something does not exist, or that the bot may not see it.
func goneOrHidden(r surface.Reply) bool {
	return r.Status == http.StatusNotFound || r.Status == http.StatusForbidden
}

// current reads what is at a path now. The result is empty if that is gone, or hidden from the bot.
func (a *App) current(ctx context.Context, path string) (gjson.Result, error) {
	r, err := a.call(ctx, http.MethodGet, path, nil)
	if goneOrHidden(r) {
		return gjson.Result{}, nil
	}
	if err != nil {
		return gjson.Result{}, err
	}
	return r.Result, nil
}

// object is current, through the cache.
func (a *App) object(ctx context.Context, path string) (gjson.Result, error) {
	return a.objects.Get(path, 5*time.Minute, func() (gjson.Result, error) { return a.current(ctx, path) })
}

func (a *App) self(ctx context.Context) (chat.PersonID, error) {
	const path = "/users/@me"
	me, err := a.objects.Get(path, 24*time.Hour, func() (gjson.Result, error) {
		r, err := a.call(ctx, http.MethodGet, path, nil)
		return r.Result, err
	})
	return chat.PersonID(me.Get("id").Str), err
}

// guestFlag marks a guest of a server, who is only in a voice channel.
const guestFlag = 1 << 4

// hasJoined reports whether there is such a member, who is no guest and has passed the server's screening.
func hasJoined(member gjson.Result) bool {
	return member.Exists() && !member.Get("pending").Bool() && member.Get("flags").Int()&guestFlag == 0
}

func memberPath(guild string, who chat.PersonID) string {
	return "/guilds/" + guild + "/members/" + url.PathEscape(string(who))
}

// Person implements surface.Directory. A webhook is no member, and stays as its message describes it.
func (a *App) Person(ctx context.Context, _ chat.Address, who chat.Person) (chat.Person, error) {
	if !snowflake.MatchString(string(who.ID)) {
		return who, nil
	}
	for _, guild := range a.Guilds {
		member, err := a.object(ctx, memberPath(guild, who.ID))
		if err != nil {
			return who, err
		}
		if member.Exists() {
			p := person(member.Get("user"))
			p.Member = hasJoined(member)
			return p, nil
		}
	}
	return who, nil
}

func person(user gjson.Result) chat.Person {
	return chat.Person{
		ID:   chat.PersonID(user.Get("id").Str),
		Name: cmp.Or(user.Get("global_name").Str, user.Get("username").Str),
		Bot:  user.Get("bot").Bool() || user.Get("system").Bool(),
	}
}
