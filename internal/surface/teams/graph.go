package teams

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// The resource-specific consents, which a team's owner or a chat's member gives by installing the app.
const (
	readChannels        = "ChannelMessage.Read.Group"
	readChats           = "ChatMessage.Read.Chat"
	readChannelSettings = "ChannelSettings.Read.Group"
	readTeamSettings    = "TeamSettings.Read.Group"
)

// readFiles is for a tenant's administrator to grant, since no resource-specific consent covers SharePoint.
const readFiles = "Files.Read.All"

// These refusals are in words for people.
var (
	errNoChannelConsent = surface.Refusal("the app lacks the consent " + readChannels + " in this team; " +
		"a team owner gives it by installing the package from `parley teams-package`")
	errNoChatConsent = surface.Refusal("the app lacks the consent " + readChats + " in this chat; " +
		"a member gives it by installing the package from `parley teams-package`")
	errNoGraph = surface.Refusal("the app has no graph_url, so it reads nothing but what Teams delivers")
	errNoTeam  = surface.Refusal("Teams does not say which team this channel is in; mention the agent there first")
	errDM      = surface.Refusal("Teams lets no app read a DM's earlier messages")
)

// GraphOf gives Graph's address in the cloud that has this sign-in, or "" if the cloud is unknown.
func GraphOf(loginURL string) string {
	return map[string]string{
		"https://login.microsoftonline.com":        "https://graph.microsoft.com",
		"https://login.microsoftonline.us":         "https://graph.microsoft.us",
		"https://login.partner.microsoftonline.cn": "https://microsoftgraph.chinacloudapi.cn",
		"https://login.chinacloudapi.cn":           "https://microsoftgraph.chinacloudapi.cn",
	}[strings.TrimSuffix(loginURL, "/")]
}

func (a *App) graphAddress(path string) string { return a.GraphURL + "/v1.0" + path }

// graph reads from Graph. The address may be one that an answer gave, so its host is checked.
func (a *App) graph(ctx context.Context, address string) (surface.Reply, error) {
	if a.GraphURL == "" {
		return surface.Reply{}, errNoGraph
	}
	if !surface.SameOrigin(address, a.GraphURL) {
		return surface.Reply{}, surface.Refusal("Microsoft Graph pointed to another host")
	}
	return a.graphCredentials.Do(ctx, a.env, surface.Call{Name: "read from Graph", Method: http.MethodGet, URL: address})
}

// team has its id for bots, which is also its first channel's, and its id in Graph.
type team struct{ id, group string }

func (a *App) teamOf(ctx context.Context, in chat.Address) (team, error) {
	r := a.routeTo(in)
	id := cmp.Or(r.team, in.Thread.Channel)
	return a.teams.Get(id, routeLasts, func() (team, error) {
		found, err := a.connector(ctx, r, "look up a team", http.MethodGet, "/teams/"+url.PathEscape(id), nil)
		if err != nil && !surface.Classify(err).Final() {
			return team{}, err
		}
		group := found.Get("aadGroupId").Str
		if group == "" {
			return team{}, errNoTeam
		}
		return team{id: found.Get("id").Str, group: group}, nil
	})
}

// archive reads the messages of one channel or group chat.
type archive struct {
	app     *App
	route   route
	channel string
	// team is the path of the channel's team in Graph, and is empty for a chat. path is the channel's or the chat's.
	team, path string
	// patient is set where nobody waits for the answer.
	patient bool
}

func (a *App) archiveOf(ctx context.Context, in chat.Address) (archive, error) {
	channel := in.Thread.Channel
	found := archive{app: a, route: a.routeTo(in), channel: channel, path: "/chats/" + url.PathEscape(channel)}
	refusal, refused := a.refusals.Peek(channel)
	switch {
	case isDM(in.Thread):
		return found, errDM
	case a.GraphURL == "":
		return found, errNoGraph
	case refused:
		return found, refusal
	case in.Thread.ID == mainLine:
		return found, nil
	}
	t, err := a.teamOf(ctx, in)
	found.route.team = t.id
	found.team = "/teams/" + url.PathEscape(t.group)
	found.path = found.team + "/channels/" + url.PathEscape(channel)
	return found, err
}

func (r archive) isChat() bool { return r.team == "" }

// refusalLasts keeps an app that has no consent from making people wait for the same refusal at each message.
const refusalLasts = 5 * time.Minute

// get reads messages.
func (r archive) get(ctx context.Context, address string) (gjson.Result, error) {
	reply, err := r.app.graph(ctx, address)
	if err == nil {
		return reply.Result, nil
	}
	fault := surface.Classify(err).Fault
	if fault != surface.Unauthorized && (fault != surface.Refused || reply.Status != http.StatusForbidden) {
		return gjson.Result{}, err
	}
	r.app.env.Log.Info("Graph refuses to read a channel", "channel", r.channel, "err", err)
	refusal := errNoChannelConsent
	if r.isChat() {
		refusal = errNoChatConsent
	}
	r.app.refusals.Put(r.channel, refusalLasts, refusal)
	return gjson.Result{}, refusal
}

// pathOf is a message's path. root is its thread's id, or empty if the message is the root.
func (r archive) pathOf(root, id string) string {
	if r.isChat() || root == "" || root == id {
		return r.path + "/messages/" + url.PathEscape(id)
	}
	return r.pathOf("", root) + "/replies/" + url.PathEscape(id)
}

func (r archive) message(ctx context.Context, root, id string) (gjson.Result, error) {
	return r.get(ctx, r.app.graphAddress(r.pathOf(root, id)))
}

// pageSize is the most that Graph gives.
const pageSize = 50

// list reads pages of messages, newest first, until enough is true for all that have been read.
func (r archive) list(
	ctx context.Context, path, query string, maxPages int, enough func([]gjson.Result) bool,
) (all []gjson.Result, _ error) {
	next := r.app.graphAddress(path + "?$top=" + strconv.Itoa(pageSize) + query)
	for range maxPages {
		page, err := r.page(ctx, next)
		if err != nil {
			return nil, err
		}
		all = append(all, page.Get("value").Array()...)
		next = page.Get(`\@odata\.nextLink`).Str
		if next == "" || len(all) > 0 && enough(all) {
			break
		}
	}
	return all, nil
}

// page is get, which for a patient archive waits out rate limits.
func (r archive) page(ctx context.Context, address string) (page gjson.Result, err error) {
	again := func(e *surface.Error) bool {
		return r.patient && e.Fault == surface.Throttled && surface.NotSent(e) == nil
	}
	err = surface.Repeat(ctx, again, func() error {
		page, err = r.get(ctx, address)
		return err
	})
	return page, err
}

// reaches says when a list has been read back to a time.
func reaches(since time.Time) func([]gjson.Result) bool {
	return func(read []gjson.Result) bool { return changedAt(read[len(read)-1]).Before(since) }
}

// changedAt is when a message, or any reply that comes with it, was last changed. Graph sorts a channel by that.
func changedAt(m gjson.Result) time.Time {
	latest := m.Get("lastModifiedDateTime").Time()
	for _, reply := range m.Get("replies").Array() {
		if at := changedAt(reply); at.After(latest) {
			latest = at
		}
	}
	return latest
}

// posts reads the messages from after a time that people can still see, oldest first.
func (r archive) posts(messages []gjson.Result, after time.Time) (all []chat.Inbound) {
	for _, m := range messages {
		shown := m.Get("messageType").Str == "message" && m.Get("deletedDateTime").Str == ""
		if shown && m.Get("createdDateTime").Time().After(after) {
			all = append(all, r.post(m))
		}
	}
	slices.SortStableFunc(all, func(a, b chat.Inbound) int { return a.SentAt.Compare(b.SentAt) })
	// A message that changes while a list is read can come on two pages.
	return slices.CompactFunc(all, func(a, b chat.Inbound) bool { return a.ID == b.ID })
}

// post reads a message as its delivery would be read.
func (r archive) post(p gjson.Result) chat.Inbound {
	id := p.Get("id").Str
	thread := cmp.Or(p.Get("replyToId").Str, id)
	if r.isChat() {
		thread = mainLine
	}
	m := chat.Inbound{
		Address: r.app.addressOf(r.route, r.channel, thread),
		ID:      chat.MessageID(id),
		Kind:    chat.Post,
		SentAt:  p.Get("createdDateTime").Time(),
		Sender:  identityOf(p.Get("from")),
		Root:    thread == id,
		Main:    r.isChat(),
		Place:   chat.Place{Private: true},
	}
	if delivered, ok := r.app.places.Peek(r.channel); ok {
		m.Place = delivered
	}
	r.content(p).fill(&m)
	return m
}

// identityOf reads whom Graph names. It has no id for a team, a channel or a tag.
func identityOf(set gjson.Result) chat.Person {
	if app := set.Get("application"); app.IsObject() {
		return chat.Person{ID: chat.PersonID(botPrefix + app.Get("id").Str), Name: app.Get("displayName").Str, Bot: true}
	}
	user := set.Get("user")
	// Anyone can mail a channel, in any name.
	byMail := user.Get("userIdentityType").Str == "emailUser"
	return chat.Person{ID: chat.PersonID(user.Get("id").Str), Name: user.Get("displayName").Str, Bot: byMail}
}
