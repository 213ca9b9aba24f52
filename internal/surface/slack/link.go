package slack

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

var _ interface {
	surface.ChannelReader
	surface.LinkReader
	surface.Namer
	surface.Previewer
} = (*App)(nil)

var (
	// errUnreadable does not tell a thread that is hidden from one that does not exist.
	errUnreadable = surface.Refusal("the link leads to no message that both its sender and this app can read")
	errElsewhere  = surface.Refusal("the link leads to another Slack workspace")
)

// IsLink implements surface.LinkReader.
func (a *App) IsLink(link string) bool {
	_, _, ok := a.ParseLink(link)
	host := "." + hostOf(link)
	return ok && (strings.HasSuffix(host, ".slack.com") || strings.HasSuffix(host, ".slack-gov.com"))
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}

// ReadLink implements surface.LinkReader.
func (a *App) ReadLink(ctx context.Context, m chat.Inbound, link string) (surface.Linked, error) {
	self, err := a.identity(ctx)
	if err != nil {
		return surface.Linked{}, err
	}
	if !a.IsLink(link) {
		return surface.Linked{}, errUnreadable
	}
	// An organisation has many hosts, and a token names one. There, membership alone decides.
	ours := []string{self.host, "slack.com", "app.slack.com"}
	if self.enterprise == "" && !slices.Contains(ours, hostOf(link)) {
		return surface.Linked{}, errElsewhere
	}
	channel, named, _ := a.ParseLink(link)
	linked := surface.Linked{Named: named}
	linked.Place, err = a.placeReadBy(ctx, self, m, channel)
	if err == nil && !linked.Place.Private {
		linked.Place.Private, err = a.hidesFromGuests(ctx, m, channel)
	}
	if err == nil {
		linked.Posts, err = a.threadOf(ctx, self, channel, named)
	}
	switch {
	case err == nil:
		linked.Address = linked.Posts[0].Address
		return linked, nil
	case surface.Classify(err).Final():
		return surface.Linked{}, errUnreadable
	default:
		return surface.Linked{}, err
	}
}

// placeReadBy describes a channel if the sender of m can read it. It goes by what the channel is now, not by the cache.
func (a *App) placeReadBy(ctx context.Context, self identity, m chat.Inbound, channel string) (chat.Place, error) {
	there, err := a.conversation(ctx, channel)
	if err != nil {
		return chat.Place{}, err
	}
	place := placeOf(there)
	// Someone in an organisation need not be in the channel's workspace.
	if !place.Private && !m.Sender.Bot && self.enterprise == "" {
		sender, err := a.Person(ctx, m.Address, m.Sender)
		if err != nil {
			return chat.Place{}, err
		}
		if sender.Member {
			return place, nil
		}
	}
	if err := a.requireMember(ctx, channel, m.Sender.ID); err != nil {
		return chat.Place{}, err
	}
	if place.Private {
		return place, nil
	}
	same, err := a.inWorkspaceOf(ctx, self, m.Thread.Channel, channel)
	place.Private = !same
	return place, err
}

// inWorkspaceOf reports whether a channel is in the workspace of another, and in no other one of the organisation.
func (a *App) inWorkspaceOf(ctx context.Context, self identity, channel, other string) (bool, error) {
	if self.enterprise == "" || channel == other {
		return true, nil
	}
	here, err := a.conversation(ctx, channel)
	if err != nil {
		return false, err
	}
	there, err := a.conversation(ctx, other)
	if err != nil {
		return false, err
	}
	return !here.IsOrgShared && here.ContextTeamID == there.ContextTeamID, nil
}

// threadOf returns the posts of the thread that a post is in. Of a very long thread, it leaves out the end.
func (a *App) threadOf(
	ctx context.Context, self identity, channel string, post chat.MessageID,
) ([]chat.Inbound, error) {
	isNamed := func(m *message) bool { return m.TS == string(post) }
	read := func(ts string) ([]*message, error) {
		query := url.Values{"channel": {channel}, "ts": {ts}}
		return a.read(ctx, "conversations.replies", query, once, func(all []*message) bool {
			return len(all) < maxScanned || !slices.ContainsFunc(all, isNamed)
		})
	}
	entries, err := read(string(post))
	// Asked for a reply, Slack gives that alone.
	if len(entries) > 0 && cmp.Or(entries[0].ThreadTS, entries[0].TS) != entries[0].TS {
		entries, err = read(entries[0].ThreadTS)
	}
	if err != nil {
		return nil, err
	}
	posts := a.shown(ctx, self, entries, channel, time.Time{})
	if !slices.ContainsFunc(posts, func(m chat.Inbound) bool { return m.ID == post }) {
		return nil, errUnreadable
	}
	return posts, nil
}
