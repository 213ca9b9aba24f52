package teamstest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	st "parley/test/surfacetest"
)

// The team has Channel, which is its first and so gives the team its id, and two more. Only Ana is in Private.
const (
	Group    = "99999999-1111-2222-3333-444444444444"
	Standard = "19:standard@thread.tacv2"
	Private  = "19:private@thread.tacv2"
	// Chat is a group chat of Ana's and Ben's.
	Chat = "19:chat@thread.v2"
	// Outsider is in the tenant, but not in the team.
	Outsider = "00000000-1111-2222-3333-777777777777"
)

// Message is the copy of a message that Graph has.
type Message struct {
	ID, Conversation, By string
	Subject, HTML        string
	Attachments          []json.RawMessage
	Deleted              bool
	// More is further members of its JSON, each after a comma.
	More string
}

func (m Message) place() (channel, root string) {
	channel, root, _ = strings.Cut(m.Conversation, ";messageid=")
	return channel, cmp.Or(root, m.ID)
}

func sentAt(id string) time.Time {
	milliseconds, _ := strconv.ParseInt(id, 10, 64)
	return time.UnixMilli(milliseconds).UTC()
}

// Archive adds a message that is not delivered. A conversation that is a channel begins a thread.
func (f *Teams) Archive(m Message) Message {
	m.ID = cmp.Or(m.ID, f.newID())
	if isChannel(m.Conversation) {
		m.Conversation += ";messageid=" + m.ID
	}
	f.With(func() { f.messages = append(f.messages, m) })
	return m
}

func isChannel(conversation string) bool { return strings.HasSuffix(conversation, "@thread.tacv2") }

// AddToChat adds the notice that Ana has joined Chat, and is shown its messages from a time on.
func (f *Teams) AddToChat(shownFrom time.Time) {
	const detail = `,"eventDetail":{"@odata.type":"#microsoft.graph.membersAddedEventMessageDetail",
		"visibleHistoryStartDateTime":%s,"members":[{"id":%s,"userIdentityType":"aadUser"}]}`
	f.Archive(Message{Conversation: Chat, HTML: notice, More: string(st.JSON(detail, shownFrom.UTC(), Ana))})
}

// notice is the body of each of Teams' own messages.
const notice = "<systemEventMessage/>"

// Link is what "Copy link" gives.
func (m Message) Link() string {
	channel, root := m.place()
	link := "https://teams.microsoft.com/l/message/" + channel + "/" + m.ID
	if !isChannel(channel) {
		return link + "?context=%7B%22contextType%22%3A%22chat%22%7D"
	}
	return link + "?tenantId=" + Tenant + "&groupId=" + Group + "&parentMessageId=" + root
}

// Share puts a file in SharePoint, whose content is its name, and gives the attachment that points to it.
func (f *Teams) Share(by, name string) json.RawMessage {
	page := "https://acme.sharepoint.com/sites/team/Shared Documents/" + name
	item := st.JSON(`{"createdBy":{"user":{"id":%s}},"lastModifiedBy":{"user":{"id":%s}},
		"@microsoft.graph.downloadUrl":%s}`, by, by, f.URL+"/v3/attachments/"+name)
	f.With(func() { f.shares["u!"+base64.RawURLEncoding.EncodeToString([]byte(page))] = item })
	return st.JSON(`{"id":%s,"contentType":"reference","contentUrl":%s,"content":null,"name":%s}`, name, page, name)
}

const graphToken = "dummy-graph-token"

// startGraph serves Graph.
func (f *Teams) startGraph() {
	const channel = "/v1.0/teams/" + Group + "/channels/{in}"
	serve := func(path string, answer func(st.Call) st.Answer) {
		f.Handle("GET /graph"+path, func(c st.Call) st.Answer {
			f.GraphCalls.Add(1)
			granted := f.Consent.Load()
			if strings.HasPrefix(path, "/v1.0/shares") {
				granted = f.FilesGranted.Load()
			}
			switch {
			case c.Token() != graphToken:
				return f.Violation("%s is called without Graph's token", c.URL.Path)
			case f.GraphDown.Load():
				return st.Fail(http.StatusServiceUnavailable)
			case f.GraphThrottles.CompareAndSwap(true, false):
				return st.Limited
			case !granted:
				return st.Answer{Status: http.StatusForbidden, Body: []byte(
					`{"error":{"code":"Forbidden","message":"Missing role permissions on the request."}}`)}
			}
			return answer(c)
		})
	}
	serve("/v1.0/teams/"+Group, f.team)
	serve(channel, channelSettings)
	serve(channel+"/messages/{root}/replies", f.list)
	for _, in := range []string{channel, "/v1.0/chats/{in}"} {
		serve(in+"/messages", f.list)
	}
	for _, message := range []string{
		channel + "/messages/{id}", channel + "/messages/{root}/replies/{id}", "/v1.0/chats/{in}/messages/{id}",
	} {
		serve(message, f.get)
		serve(message+"/hostedContents/{name}/$value", image)
	}
	serve("/v1.0/shares/{share}/driveItem", func(c st.Call) st.Answer {
		if item := f.shares[c.PathValue("share")]; item != nil {
			return st.Answer{Body: item}
		}
		return st.Fail(http.StatusNotFound)
	})
}

func (f *Teams) team(st.Call) st.Answer {
	if f.PublicTeam.Load() {
		return st.OK(`{"visibility":"public"}`)
	}
	return st.OK(`{"visibility":"private"}`)
}

func channelSettings(c st.Call) st.Answer {
	switch c.PathValue("in") {
	case Channel, Standard:
		return st.OK(`{"displayName":"Help","membershipType":"standard"}`)
	case Private:
		return st.OK(`{"displayName":"Secrets","membershipType":"private"}`)
	}
	return st.Fail(http.StatusNotFound)
}

// under lists a channel's roots, a root's replies, or a chat's messages, newest first.
func (f *Teams) under(channel, root string) (found []Message) {
	all := slices.Clone(f.messages)
	for _, p := range f.posts {
		card := st.JSON(`{"id":"card","contentType":%s,"content":%s}`, "application/vnd.microsoft.card.adaptive", p.Card.Raw)
		all = append(all, Message{
			ID: p.ID, Conversation: p.Conversation, By: "28:" + AppID,
			HTML: `<attachment id="card"></attachment>`, Attachments: []json.RawMessage{card},
		})
	}
	for _, m := range all {
		in, itsRoot := m.place()
		if itsRoot == m.ID {
			itsRoot = ""
		}
		if in == channel && itsRoot == root {
			found = append(found, m)
		}
	}
	slices.SortFunc(found, func(a, b Message) int { return cmp.Compare(b.ID, a.ID) })
	return found
}

func (f *Teams) get(c st.Call) st.Answer {
	for _, m := range f.under(c.PathValue("in"), c.PathValue("root")) {
		if m.ID == c.PathValue("id") {
			return st.Answer{Body: m.json()}
		}
	}
	return st.Fail(http.StatusNotFound)
}

// inlineReplies is how many replies come with a root. Graph gives 200.
const inlineReplies = 5

func (f *Teams) list(c st.Call) st.Answer {
	in, query := c.PathValue("in"), c.URL.Query()
	top, _ := strconv.Atoi(cmp.Or(query.Get("$top"), "20"))
	skip, _ := strconv.Atoi(query.Get("$skiptoken"))
	isRoots := isChannel(in) && c.PathValue("root") == ""
	sortsChannel := query.Has("$orderby") && isChannel(in)
	if top > 50 || sortsChannel || query.Has("$expand") && !isRoots || !strings.HasPrefix(in, "19:") {
		return f.Violation("Graph does not take %s", c.URL)
	}
	all := f.under(in, c.PathValue("root"))
	if isRoots {
		newest := map[string]string{}
		for _, m := range all {
			newest[m.ID] = append(f.under(in, m.ID), m)[0].ID
		}
		slices.SortFunc(all, func(a, b Message) int { return cmp.Compare(newest[b.ID], newest[a.ID]) })
	}
	page := []json.RawMessage{}
	for _, m := range all[min(skip, len(all)):min(skip+top, len(all))] {
		if query.Get("$expand") == "replies" {
			m.More += f.expanded(in, m.ID)
		}
		page = append(page, m.json())
	}
	if skip+top >= len(all) {
		return st.OK(`{"value":%s}`, page)
	}
	query.Set("$skiptoken", strconv.Itoa(skip+top))
	next := cmp.Or(f.NextHost, f.URL) + c.URL.EscapedPath() + "?" + query.Encode()
	return st.OK(`{"@odata.nextLink":%s,"value":%s}`, next, page)
}

func (f *Teams) expanded(channel, root string) string {
	replies := []json.RawMessage{}
	for _, reply := range f.under(channel, root) {
		replies = append(replies, reply.json())
	}
	if len(replies) <= inlineReplies {
		return string(st.JSON(`,"replies":%s`, replies))
	}
	return string(st.JSON(`,"replies@odata.nextLink":"more","replies":%s`, replies[:inlineReplies]))
}

func identity(id string) json.RawMessage {
	if app, isBot := strings.CutPrefix(id, "28:"); isBot {
		return st.JSON(`{"user":null,"application":{"id":%s,"displayName":"echo","applicationIdentityType":"bot"}}`, app)
	}
	return st.JSON(`{"application":null,"user":{"id":%s,"displayName":"Someone","userIdentityType":"aadUser"}}`, id)
}

func (m Message) json() json.RawMessage {
	var replyTo *string
	if _, root := m.place(); root != m.ID {
		replyTo = &root
	}
	var deletedAt *time.Time
	if m.Deleted {
		deletedAt = new(sentAt(m.ID))
	}
	mentions := []json.RawMessage{}
	if strings.Contains(m.HTML, Mention) {
		mentions = append(mentions, st.JSON(`{"id":0,"mentionText":"echo","mentioned":%s}`, identity("28:"+AppID)))
	}
	kind := "message"
	if m.HTML == notice {
		kind = "unknownFutureValue"
	}
	body := strings.ReplaceAll(m.HTML, Mention, `<at id="0">echo</at>`)
	common := st.JSON(`{"id":%s,"replyToId":%s,"messageType":%s,"createdDateTime":%s,"lastModifiedDateTime":%s,
		"deletedDateTime":%s,"subject":%s,"from":%s,"body":{"contentType":"html","content":%s},"attachments":%s,
		"mentions":%s`, m.ID, replyTo, kind, sentAt(m.ID), sentAt(m.ID), deletedAt, m.Subject, identity(m.By), body,
		m.Attachments, mentions)
	return fmt.Appendf(common, "%s}", m.More)
}

// archiveSaid keeps the copy of an activity that Say made.
func (f *Teams) archiveSaid(by string, activity gjson.Result, images []string) {
	parts := []string{activity.Get("text").Str}
	for _, name := range images {
		address := f.Options.GraphURL + "/v1.0/any/hostedContents/" + strings.TrimSuffix(name, ".png") + "/$value"
		parts = append(parts, `<img alt="`+html.EscapeString(name)+`" src="`+address+`">`)
	}
	body := strings.Join(parts, "")
	f.Archive(Message{ID: activity.Get("id").Str, Conversation: activity.Get("conversation.id").Str, By: by, HTML: body})
}
