package teams

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// mainLine is the thread of a chat, which has no others.
const mainLine = "main"

// route is what an address's Via holds. A chat has no team, and neither has a Via that an older release stored.
type route struct{ service, conversation, team string }

func (r route) via() string { return strings.TrimRight(r.service+" "+r.conversation+" "+r.team, " ") }

func parseVia(via string) (r route) {
	r.service, via, _ = strings.Cut(via, " ")
	r.conversation, r.team, _ = strings.Cut(via, " ")
	return r
}

// routeLasts is how long a channel's service and team are remembered, for addresses that have no Via.
const routeLasts = 30 * 24 * time.Hour

// Recall implements surface.Recaller. Teams finds a team by the id of its first channel, which only deliveries give.
func (a *App) Recall(in chat.Address) {
	r := parseVia(in.Via)
	if r.team != "" || r.service != "" && in.Thread.ID == mainLine {
		a.routes.Put(in.Thread.Channel, routeLasts, r)
	}
}

// routeTo fills in what Via lacks. Via is empty where the bot began the thread.
func (a *App) routeTo(to chat.Address) route {
	r := parseVia(to.Via)
	known, _ := a.routes.Peek(to.Thread.Channel)
	r.service = cmp.Or(r.service, known.service)
	r.team = cmp.Or(r.team, known.team)
	if !surface.SameOrigin(r.service, a.ServiceURL) {
		r.service = a.ServiceURL
	}
	r.conversation = cmp.Or(r.conversation, conversationOf(to.Thread))
	return r
}

func conversationOf(t chat.Thread) string {
	if t.ID == mainLine {
		return t.Channel
	}
	return t.Channel + ";messageid=" + t.ID
}

// addressOf is the address that a delivery from a thread would have. The thread is in the service and team of r.
func (a *App) addressOf(r route, channel, thread string) chat.Address {
	t := chat.Thread{Surface: Name, Workspace: a.Tenant, Channel: channel, ID: thread}
	r.conversation = conversationOf(t)
	return chat.Address{Thread: t, Via: r.via()}
}

// isDM reports whether a thread is one person's chat with the bot.
func isDM(t chat.Thread) bool {
	return t.ID == mainLine && (!strings.HasPrefix(t.Channel, "19:") || strings.HasSuffix(t.Channel, "@unq.gbl.spaces"))
}

// postedAt reads a message's id, which is the millisecond in which Teams took the message. It is zero for any other id.
func postedAt(id string) time.Time {
	milliseconds, err := strconv.ParseInt(id, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds).UTC()
}

// connector makes a request to the bots' own API. name is for errors.
func (a *App) connector(ctx context.Context, r route, name, method, path string, body []byte) (surface.Reply, error) {
	address := strings.TrimSuffix(r.service, "/") + "/v3" + path
	return a.credentials.Do(ctx, a.env, surface.Call{Name: name, Method: method, URL: address, Body: body})
}

// call makes a request to a path below a conversation.
func (a *App) call(ctx context.Context, in chat.Address, method, path string, body []byte) (surface.Reply, error) {
	r := a.routeTo(in)
	return a.connector(ctx, r, method+" "+path, method, "/conversations/"+url.PathEscape(r.conversation)+path, body)
}
