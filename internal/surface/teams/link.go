package teams

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

var (
	linkHosts = []string{
		"teams.microsoft.com", "teams.cloud.microsoft",
		"gov.teams.microsoft.us", "dod.teams.microsoft.us", "teams.microsoftonline.cn",
	}
	linkPath  = regexp.MustCompile(`^/l/message/(19:[\w.=-]+@[\w.]+)/(\d+)/?$`)
	messageID = regexp.MustCompile(`^\d+$`)
)

// parseLink reads what Teams' "Copy link" gives. The team and the tenant that a link names are not trusted.
func (a *App) parseLink(link string) (in chat.Thread, id string, ok bool) {
	u, err := url.Parse(link)
	if err != nil || u.Scheme != "https" || !slices.Contains(linkHosts, strings.ToLower(u.Host)) {
		return in, "", false
	}
	parts := linkPath.FindStringSubmatch(u.Path)
	if parts == nil {
		return in, "", false
	}
	channel, id := parts[1], parts[2]
	root := cmp.Or(u.Query().Get("parentMessageId"), id)
	in = chat.Thread{Surface: Name, Workspace: a.Tenant, Channel: channel, ID: root}
	if !strings.HasSuffix(channel, "@thread.tacv2") && !strings.HasSuffix(channel, "@thread.skype") {
		in.ID = mainLine
	}
	return in, id, messageID.MatchString(root)
}

// IsLink implements surface.LinkReader.
func (a *App) IsLink(link string) bool {
	_, _, ok := a.parseLink(link)
	return ok
}

var errLinkClosed = surface.Refusal("it must lead to this channel, or to a standard channel or a group chat that you " +
	"are in, where the app has the consents " + readChannels + " and " + readChannelSettings + ", or " + readChats)

// ReadLink implements surface.LinkReader.
func (a *App) ReadLink(ctx context.Context, m chat.Inbound, link string) (surface.Linked, error) {
	linked, err := a.readLink(ctx, m, link)
	if err != nil && !surface.Classify(err).Temporary() {
		return surface.Linked{}, errLinkClosed
	}
	return linked, err
}

func (a *App) readLink(ctx context.Context, m chat.Inbound, link string) (none surface.Linked, _ error) {
	thread, id, ok := a.parseLink(link)
	if !ok {
		return none, errLinkClosed
	}
	r, err := a.linkedArchive(ctx, m.Address, thread)
	if err != nil {
		return none, err
	}
	linked := surface.Linked{Address: a.addressOf(r.route, thread.Channel, thread.ID), Named: chat.MessageID(id)}
	linked.Place = chat.Place{Private: true}
	// The sender has just written in their own channel.
	if thread.Channel != m.Thread.Channel {
		if _, err := a.member(ctx, linked.Address, a.bestID(m.Sender.ID)); err != nil {
			return none, err
		}
		linked.Place, err = r.placeFor(ctx, m)
		if err != nil {
			return none, err
		}
	}
	linked.Posts, err = r.around(ctx, thread.ID, id)
	if err != nil {
		return none, err
	}
	return linked, nil
}

// linkedArchive also tries the team of the thread that has the link, if Teams knows none by the linked channel's id.
func (a *App) linkedArchive(ctx context.Context, from chat.Address, to chat.Thread) (archive, error) {
	here := a.routeTo(from)
	r, err := a.archiveOf(ctx, a.addressOf(route{service: here.service}, to.Channel, to.ID))
	if errors.Is(err, errNoTeam) && here.team != "" {
		return a.archiveOf(ctx, a.addressOf(here, to.Channel, to.ID))
	}
	return r, err
}

// placeFor describes a chat or a standard channel for the thread of m. It refuses any other channel, since someone whom
// Teams lists as its member may only be in its team.
func (r archive) placeFor(ctx context.Context, m chat.Inbound) (chat.Place, error) {
	if r.isChat() {
		return chat.Place{Private: true}, nil
	}
	channel, err := r.app.graph(ctx, r.app.graphAddress(r.path))
	if err != nil {
		return chat.Place{}, err
	}
	if channel.Get("membershipType").Str != "standard" {
		return chat.Place{}, errLinkClosed
	}
	return chat.Place{Name: channel.Get("displayName").Str, Private: !r.isOpenTo(ctx, m.Address)}, nil
}

// isOpenTo reports whether everyone who reads a thread is known to be able to read the standard channels of r's team.
func (r archive) isOpenTo(ctx context.Context, thread chat.Address) bool {
	a := r.app
	here, err := a.archiveOf(ctx, thread)
	if err != nil {
		return false
	}
	if !here.isChat() {
		channel, _ := a.graph(ctx, a.graphAddress(here.path)) // a channel that cannot be read may be shared
		if kind := channel.Get("membershipType").Str; kind != "standard" && kind != "private" {
			return false
		}
		if here.team == r.team {
			return true
		}
	}
	team, _ := a.graph(ctx, a.graphAddress(r.team)) // a team that cannot be read is private
	return team.Get("visibility").Str == "public" && a.hasOnlyStaff(ctx, thread)
}

// linkedInChat is how many of a chat's messages a link gives.
const linkedInChat = 20

// around gives a message with its thread, or in a chat with the messages that lead up to it.
func (r archive) around(ctx context.Context, root, id string) ([]chat.Inbound, error) {
	message, err := r.message(ctx, root, id)
	if err != nil {
		return nil, err
	}
	named := r.posts([]gjson.Result{message}, time.Time{})
	if len(named) == 0 {
		return nil, errLinkClosed
	}
	if r.isChat() {
		posts, err := r.recent(ctx, named[0].SentAt.Add(time.Millisecond), linkedInChat)
		if err == nil && !slices.ContainsFunc(posts, func(m chat.Inbound) bool { return m.ID == named[0].ID }) {
			return nil, errLinkClosed
		}
		return posts, err
	}
	thread, err := r.thread(ctx, root, time.Time{})
	return r.posts(append(thread, message), time.Time{}), err
}
