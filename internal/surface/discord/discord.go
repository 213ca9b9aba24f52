// Package discord connects one Discord bot, over the Gateway.
package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Name is the surface's name.
const Name chat.Surface = "discord"

// Snowflake matches an id.
const Snowflake = `^\d{15,20}$`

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
	return &App{Options: o, env: env.WithBreaker(nil)}
}

// App is a connected bot.
type App struct {
	Options
	env surface.Env
	// objects holds what is read by its path and seldom changes.
	objects surface.Cache[string, gjson.Result]
	people  surface.Cache[chat.PersonID, chat.Person]
}

var _ interface {
	surface.Surface
	surface.Editor
	surface.Finder
	surface.StatusIndicator
	surface.PrivateNotifier
	surface.HistoryReader
	surface.Directory
	surface.ChannelDirectory
	surface.BacklogReader
	surface.Linker
	surface.Fetcher
	surface.Attacher
	surface.Locator
	surface.Checker
} = (*App)(nil)

// Limits implements surface.Surface. A channel takes about five calls in five seconds.
func (*App) Limits() chat.Limits {
	return chat.Limits{
		Forms: chat.OneField, EditsPerMinute: 600, EditGap: 1500 * time.Millisecond, StatusLasts: 10 * time.Second,
	}
}

const userAgent = "DiscordBot (https://parley.invalid, 1)"

// request is a call to the API as the bot.
func (a *App) request(method, path string, body []byte) surface.Call {
	return surface.Call{
		Name: method + " " + path, Method: method, URL: a.APIURL + path,
		Authorization: "Bot " + a.Token, Agent: userAgent, Body: body,
	}
}

func (a *App) call(ctx context.Context, method, path string, body []byte) (surface.Reply, error) {
	return a.env.Do(ctx, a.request(method, path, body))
}

// goneOrHidden reports whether a reply says that something does not exist, or that the bot may not see it.
func goneOrHidden(r surface.Reply) bool {
	return r.Status == http.StatusNotFound || r.Status == http.StatusForbidden
}

// object reads what is at a path, through the cache. The result is empty if that is gone, or hidden from the bot.
func (a *App) object(ctx context.Context, path string) (gjson.Result, error) {
	return a.objects.Get(path, 5*time.Minute, func() (gjson.Result, error) {
		r, err := a.call(ctx, http.MethodGet, path, nil)
		if goneOrHidden(r) {
			return gjson.Result{}, nil
		}
		return r.Result, err
	})
}

func (a *App) self(ctx context.Context) (chat.PersonID, error) {
	me, err := a.object(ctx, "/users/@me")
	return chat.PersonID(me.Get("id").Str), err
}

// guestFlag marks a guest of a server, who is only in a voice channel.
const guestFlag = 1 << 4

// Person implements surface.Directory.
func (a *App) Person(ctx context.Context, _ chat.Address, who chat.Person) (chat.Person, error) {
	return a.people.Get(who.ID, 5*time.Minute, func() (chat.Person, error) {
		for _, guild := range a.Guilds {
			r, err := a.call(ctx, http.MethodGet, "/guilds/"+guild+"/members/"+url.PathEscape(string(who.ID)), nil)
			if goneOrHidden(r) {
				continue
			}
			if err != nil {
				return who, err
			}
			p := person(r.Get("user"))
			p.Member = !r.Get("pending").Bool() && r.Get("flags").Int()&guestFlag == 0
			return p, nil
		}
		return who, nil
	})
}

func person(user gjson.Result) chat.Person {
	return chat.Person{
		ID:   chat.PersonID(user.Get("id").Str),
		Name: cmp.Or(user.Get("global_name").Str, user.Get("username").Str),
		Bot:  user.Get("bot").Bool() || user.Get("system").Bool(),
	}
}

// The kinds of channel.
const (
	textChannel   = 0
	dmChannel     = 1
	voiceChannel  = 2
	newsChannel   = 5
	firstThread   = 10
	privateThread = 12
	stageChannel  = 13
)

// viewChannel is the permission to see a channel.
const viewChannel = 1 << 10

func isThread(channel gjson.Result) bool {
	return firstThread <= channel.Get("type").Int() && channel.Get("type").Int() <= privateThread
}

// Place implements surface.ChannelDirectory. A channel is private if it is hidden from the server's @everyone.
func (a *App) Place(ctx context.Context, in chat.Thread) (chat.Place, error) {
	channel, err := a.object(ctx, "/channels/"+in.Channel)
	guild := channel.Get("guild_id").Str
	if guild == "" {
		return chat.Place{Private: true}, err
	}
	thread, err := a.object(ctx, "/channels/"+channelOf(in))
	if err != nil {
		return chat.Place{Private: true}, err
	}
	roles, err := a.object(ctx, "/guilds/"+guild+"/roles")
	if err != nil {
		return chat.Place{Private: true}, err
	}
	// The @everyone role has the server's id.
	everyone := `#(id=="` + guild + `")`
	here := channel.Get("permission_overwrites." + everyone)
	may := roles.Get(everyone+".permissions").Int()&^here.Get("deny").Int() | here.Get("allow").Int()
	private := may&viewChannel == 0 || thread.Get("type").Int() == privateThread
	return chat.Place{Name: "#" + channel.Get("name").Str, Private: private}, nil
}

// mainLine is the thread of a DM or of a voice channel's chat, which have no others.
const mainLine = "main"

// channelOf is the channel that a thread is.
func channelOf(t chat.Thread) string {
	if t.ID == mainLine {
		return t.Channel
	}
	return t.ID
}

func (a *App) dm(ctx context.Context, person string) (chat.Address, error) {
	r, err := a.call(ctx, http.MethodPost, "/users/@me/channels", surface.JSON(map[string]string{"recipient_id": person}))
	id := r.Get("id").Str
	return chat.Address{Thread: chat.Thread{Surface: Name, Channel: id, ID: mainLine}, Via: id}, err
}

// channels lists the text and news channels of the listed servers.
func (a *App) channels(ctx context.Context) (all []gjson.Result, _ error) {
	for _, guild := range a.Guilds {
		list, err := a.object(ctx, "/guilds/"+guild+"/channels")
		if err != nil {
			return nil, err
		}
		if !list.Exists() {
			return nil, surface.Refusal("the bot is not in the server " + guild + "; invite it there")
		}
		all = append(all, list.Array()...)
	}
	return slices.DeleteFunc(all, func(c gjson.Result) bool {
		return c.Get("type").Int() != textChannel && c.Get("type").Int() != newsChannel
	}), nil
}

// Locate implements surface.Locator. A thread is the link of a message in it, or "CHANNEL/THREAD".
func (a *App) Locate(ctx context.Context, t surface.Target) (to chat.Address, direct bool, err error) {
	if snowflake.MatchString(t.Person) {
		to, err = a.dm(ctx, t.Person)
		return to, true, err
	}
	name, id, _ := strings.Cut(strings.TrimPrefix(t.Channel+t.Thread, "#"), "/")
	if m := messageLink.FindStringSubmatch(t.Thread); m != nil {
		name, id = m[1], m[2]
		if channel, _ := a.object(ctx, "/channels/"+name); isThread(channel) {
			name, id = channel.Get("parent_id").Str, name
		}
	}
	all, err := a.channels(ctx)
	if err != nil {
		return to, false, err
	}
	i := slices.IndexFunc(all, func(c gjson.Result) bool {
		return c.Get("id").Str == name || strings.EqualFold(c.Get("name").Str, name)
	})
	if i < 0 || t.Thread != "" && !snowflake.MatchString(id) {
		return to, false, surface.Refusal("the listed servers have no such person, channel or thread")
	}
	return chat.Address{Thread: chat.Thread{Surface: Name, Channel: all[i].Get("id").Str, ID: id}}, false, nil
}

var messageLink = regexp.MustCompile(`^https://(?:\w+\.)?discord(?:app)?\.com/channels/[@\w]+/(\d+)/(\d+)`)

// ParseLink implements surface.Linker.
func (*App) ParseLink(link string) (channel string, id chat.MessageID, ok bool) {
	m := messageLink.FindStringSubmatch(link)
	if m == nil {
		return "", "", false
	}
	return "", chat.MessageID(m[2]), true
}

// Link implements surface.Linker. With several servers it is not known which one a thread is in.
func (a *App) Link(t chat.Thread, _ string) string {
	if len(a.Guilds) != 1 {
		return ""
	}
	return "https://discord.com/channels/" + a.Guilds[0] + "/" + channelOf(t)
}

// Fetch implements surface.Fetcher.
func (a *App) Fetch(ctx context.Context, f chat.File, to io.Writer) (string, error) {
	address := cmp.Or(f.Address, f.Ref)
	origins := []string{"https://cdn.discordapp.com", "https://media.discordapp.net", a.APIURL}
	if !slices.ContainsFunc(origins, func(own string) bool { return surface.SameOrigin(address, own) }) {
		return f.Name, surface.Refusal("the file is kept outside Discord")
	}
	return f.Name, a.env.Download(ctx, address, "", to)
}

// messageContentFlags has one flag for a bot that has been reviewed, and another for a bot that needs no review.
const messageContentFlags = 1<<18 | 1<<19

// Check implements surface.Checker.
func (a *App) Check(ctx context.Context, watch []string) (string, error) {
	app, err := a.call(ctx, http.MethodGet, "/applications/@me", nil)
	if err != nil {
		return "", fmt.Errorf("%w; check token", err)
	}
	var problems []error
	if _, err := a.channels(ctx); err != nil {
		problems = append(problems, err)
	}
	if app.Get("flags").Int()&messageContentFlags == 0 {
		err := errors.New("the bot cannot read messages; switch on Message Content Intent on its Bot page")
		problems = append(problems, err)
	}
	for _, channel := range watch {
		if _, _, err := a.Locate(ctx, surface.Target{Channel: channel}); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", channel, err))
		}
	}
	return chat.Clip(app.Get("name").Str, 80), errors.Join(problems...)
}
