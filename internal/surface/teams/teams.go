// Package teams connects one Microsoft Teams bot, in one tenant.
package teams

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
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
}

// Secrets implements surface.Setup.
func (o Options) Secrets() []string { return []string{o.ClientSecret} }

// Open implements surface.Setup.
func (o Options) Open(env surface.Env) surface.Surface {
	return &App{Options: o, env: env.WithBreaker(nil), credentials: surface.Credentials{
		URL: o.LoginURL + "/" + o.Tenant + "/oauth2/v2.0/token",
		ID:  o.AppID, Secret: o.ClientSecret, Scope: o.Issuer + "/.default",
	}}
}

// App is a connected bot.
type App struct {
	Options
	env         surface.Env
	hook        surface.Hook
	credentials surface.Credentials
	keys        surface.Cache[time.Duration, gjson.Result]
	// lastKeys stands in while the keys cannot be fetched.
	lastKeys atomic.Pointer[gjson.Result]
	people   surface.Cache[chat.PersonID, chat.Person]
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
	surface.Checker
} = (*App)(nil)

// Limits implements surface.Surface. A whole channel may have 1,800 sends in an hour.
func (*App) Limits() chat.Limits {
	return chat.Limits{Forms: chat.OnCard, EditsPerMinute: 30, EditGap: 1500 * time.Millisecond,
		StatusGap: 10 * time.Second}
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

// Check implements surface.Checker.
func (a *App) Check(ctx context.Context, _ []string) (string, error) {
	// The checks are independent, so the owner hears of both failures at once.
	_, signInErr := a.credentials.Bearer(ctx, a.env)
	_, keysErr := a.keySet(ctx, 0)
	return "the bot signs in, and Teams' keys can be fetched", errors.Join(signInErr, keysErr)
}

// mainLine is the thread of a chat, which has no others.
const mainLine = "main"

// chatAddress is the address of a chat's main line.
func (a *App) chatAddress(service, conversation string) chat.Address {
	thread := chat.Thread{Surface: Name, Workspace: a.Tenant, Channel: conversation, ID: mainLine}
	return chat.Address{Thread: thread, Via: service + " " + conversation}
}

// where gives the service and the conversation to post to. Via has both, unless the bot began the thread.
func (a *App) where(to chat.Address) (service, conversation string) {
	service, conversation, _ = strings.Cut(to.Via, " ")
	if !surface.SameOrigin(service, a.ServiceURL) {
		service = a.ServiceURL
	}
	if conversation == "" {
		conversation = to.Thread.Channel + ";messageid=" + to.Thread.ID
	}
	return strings.TrimSuffix(service, "/") + "/v3/conversations", conversation
}

// call makes a request to a path below a conversation.
func (a *App) call(ctx context.Context, in chat.Address, method, path string, body []byte) (surface.Reply, error) {
	service, conversation := a.where(in)
	address := service + "/" + url.PathEscape(conversation) + path
	return a.credentials.Do(ctx, a.env, surface.Call{Name: method + " " + path, Method: method, URL: address, Body: body})
}

type identified struct {
	ID string `json:"id,omitempty"`
}

// opening begins a DM, or a thread in a channel.
type opening struct {
	IsGroup  bool         `json:"isGroup"`
	Members  []identified `json:"members,omitempty"`
	Activity *activity    `json:"activity,omitempty"`
	Data     struct {
		Tenant  identified `json:"tenant"`
		Channel identified `json:"channel,omitzero"`
	} `json:"channelData"`
}

func (a *App) open(ctx context.Context, near chat.Address, o opening) (surface.Reply, error) {
	service, _ := a.where(near)
	o.Data.Tenant.ID = a.Tenant
	call := surface.Call{Name: "open a conversation", Method: http.MethodPost, URL: service, Body: surface.JSON(o)}
	return a.credentials.Do(ctx, a.env, call)
}

// Post implements surface.Surface.
func (a *App) Post(ctx context.Context, to chat.Address, _ string, v chat.View) (chat.MessageID, error) {
	if to.Thread.ID == "" {
		o := opening{IsGroup: true, Activity: new(message(v))}
		o.Data.Channel.ID = to.Thread.Channel
		r, err := a.open(ctx, to, o)
		return chat.MessageID(r.Get("activityId").Str), err
	}
	r, err := a.call(ctx, to, http.MethodPost, "/activities", surface.JSON(message(v)))
	return chat.MessageID(r.Get("id").Str), err
}

// Edit implements surface.Editor.
func (a *App) Edit(ctx context.Context, in chat.Address, id chat.MessageID, v chat.View) error {
	if in.Thread.ID == "" {
		in.Thread.ID = string(id)
	}
	_, err := a.call(ctx, in, http.MethodPut, "/activities/"+url.PathEscape(string(id)), surface.JSON(message(v)))
	return err
}

// SetStatus implements surface.StatusIndicator.
// Teams' indicator fades by itself within seconds, and renewing it would spend the channel's limit.
func (a *App) SetStatus(ctx context.Context, m chat.Inbound, doing string) error {
	if doing == "" {
		return nil
	}
	_, err := a.call(ctx, m.Address, http.MethodPost, "/activities", surface.JSON(activity{Type: "typing"}))
	return err
}

func (a *App) dm(ctx context.Context, near chat.Address, person string) (chat.Address, error) {
	r, err := a.open(ctx, near, opening{Members: []identified{{person}}})
	service, _, _ := strings.Cut(near.Via, " ")
	return a.chatAddress(service, r.Get("id").Str), err
}

// NotifyPrivately implements surface.PrivateNotifier, by DM.
func (a *App) NotifyPrivately(ctx context.Context, m chat.Inbound, v chat.View) error {
	to := m.Address
	if !m.Direct {
		dm, err := a.dm(ctx, m.Address, string(m.Sender.ID))
		if err != nil {
			return err
		}
		to = dm
	}
	_, err := a.Post(ctx, to, "", v)
	return err
}

// ObjectID matches a person's id in Entra.
const ObjectID = `^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`

var objectID = regexp.MustCompile(ObjectID)

// Locate implements surface.Locator. A channel is known only by its id, and a thread is "CHANNEL/ROOT".
func (a *App) Locate(ctx context.Context, t surface.Target) (to chat.Address, direct bool, err error) {
	channel, root, _ := strings.Cut(t.Channel+t.Thread, "/")
	switch {
	case objectID.MatchString(t.Person):
		to, err = a.dm(ctx, to, t.Person)
		return to, true, err
	case !strings.HasPrefix(channel, "19:") || t.Thread != "" && root == "":
		const forms = `give a person's object id, a channel's id that begins with "19:", or "CHANNEL/ROOT"`
		return to, false, surface.Refusal(forms)
	}
	return chat.Address{Thread: chat.Thread{Surface: Name, Workspace: a.Tenant, Channel: channel, ID: root}}, false, nil
}

// Person implements surface.Directory.
func (a *App) Person(ctx context.Context, in chat.Address, who chat.Person) (chat.Person, error) {
	if who.ID == a.self() {
		return chat.Person{ID: who.ID, Name: cmp.Or(who.Name, "you"), Bot: true}, nil
	}
	if strings.HasPrefix(string(who.ID), botPrefix) {
		return chat.Person{ID: who.ID, Name: cmp.Or(who.Name, "bot"), Bot: true}, nil
	}
	return a.people.Get(who.ID, 5*time.Minute, func() (chat.Person, error) {
		// Members belong to the channel, not to a thread in it.
		in.Via, _, _ = strings.Cut(in.Via, ";")
		r, err := a.call(ctx, in, http.MethodGet, "/members/"+url.PathEscape(string(who.ID)), nil)
		inTenant := strings.EqualFold(r.Get("tenantId").Str, a.Tenant)
		external := strings.Contains(r.Get("userPrincipalName").Str, "#EXT#")
		guest := external || cmp.Or(r.Get("userRole").Str, "user") != "user"
		return chat.Person{ID: who.ID, Name: cmp.Or(r.Get("name").Str, who.Name), Member: inTenant && !guest}, err
	})
}

// Fetch implements surface.Fetcher. A pasted image needs the token, and a file's address needs none.
func (a *App) Fetch(ctx context.Context, f chat.File, to io.Writer) (string, error) {
	address := cmp.Or(f.Address, f.Ref)
	if surface.SameOrigin(address, a.ServiceURL) {
		bearer, err := a.credentials.Bearer(ctx, a.env)
		if err != nil {
			return f.Name, err
		}
		return f.Name, a.env.Download(ctx, address, bearer, to)
	}
	if u, err := url.Parse(address); err != nil || u.Scheme != "https" || !sharePoint.MatchString(u.Host) {
		return f.Name, surface.Refusal("Teams gives a bot only pasted images, and files in a DM")
	}
	return f.Name, a.env.Download(ctx, address, "", to)
}

var sharePoint = regexp.MustCompile(`^[\w-]+\.sharepoint\.(com|us|cn)$`)
