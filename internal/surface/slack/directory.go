package slack

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
)

// knownFor is short, since who someone is decides whether they are served.
const knownFor = 5 * time.Minute

// Person implements surface.Directory.
func (a *App) Person(ctx context.Context, _ chat.Address, who chat.Person) (chat.Person, error) {
	async.Notify(a.used)
	id := who.ID
	self, err := a.identity(ctx)
	if err != nil {
		return chat.Person{}, err
	}
	if strings.HasPrefix(string(id), "B") {
		return a.bots.Get(id, knownFor, func() (chat.Person, error) { return a.bot(ctx, id) })
	}
	u, err := a.user(ctx, id)
	if err != nil {
		return chat.Person{}, err
	}
	return chat.Person{
		ID: id, Name: cmp.Or(u.Profile.DisplayName, u.RealName, u.Profile.RealName, u.Name),
		Bot: u.IsBot || isSlackItself(u.ID), Member: !u.Deleted && !self.hasAsGuest(u),
	}, nil
}

// bot describes a sender that has no user: a workflow, a webhook or a classic bot.
func (a *App) bot(ctx context.Context, id chat.PersonID) (chat.Person, error) {
	b, err := a.botInfo(ctx, string(id))
	if err != nil {
		return chat.Person{}, err
	}
	return chat.Person{ID: id, Name: b.Name, Bot: true}, nil
}

// Place implements surface.ChannelDirectory.
func (a *App) Place(ctx context.Context, in chat.Thread) (chat.Place, error) {
	return a.channels.Get(in.Channel, knownFor, func() (chat.Place, error) {
		c, err := a.conversation(ctx, in.Channel)
		if err != nil {
			return chat.Place{}, err
		}
		return placeOf(c), nil
	})
}

func (a *App) conversation(ctx context.Context, id string) (*slackapi.Channel, error) {
	c, err := a.api.GetConversationInfoContext(ctx, &slackapi.GetConversationInfoInput{ChannelID: id})
	return c, fault("conversations.info", err)
}

func placeOf(c *slackapi.Channel) chat.Place {
	// Once an invitation is accepted, the other side can read what was said before.
	outsiders := c.IsExtShared || c.IsPendingExtShared
	if c.IsIM || c.IsMpIM || c.Name == "" {
		return chat.Place{Private: true, Outsiders: outsiders}
	}
	return chat.Place{Name: "#" + c.Name, Private: c.IsPrivate || c.IsGroup, Outsiders: outsiders}
}

var permalink = regexp.MustCompile(`^https?://[^/]+/archives/(\w+)/p(\d+)(\d{6})\b`)

// ParseLink implements surface.Linker.
func (a *App) ParseLink(link string) (channel string, id chat.MessageID, ok bool) {
	m := permalink.FindStringSubmatch(link)
	if m == nil {
		return "", "", false
	}
	return m[1], chat.MessageID(m[2] + "." + m[3]), true
}

// Link implements surface.Linker.
func (a *App) Link(t chat.Thread, _ string) string { return messageLink(t.Channel, t.ID) }

func messageLink(channel, ts string) string {
	return "https://slack.com/archives/" + channel + "/p" + strings.ReplaceAll(ts, ".", "")
}
