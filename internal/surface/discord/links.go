package discord

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// link leads to a message, or without one to a whole channel or thread. The server that it names is not believed.
type link struct{ channel, message string }

var linkForm = regexp.MustCompile(`^https://(?:\w+\.)?discord(?:app)?\.com/channels/[@\w]+/(\d+)(?:/(\d+))?`)

func parseLink(address string) (_ link, ok bool) {
	m := linkForm.FindStringSubmatch(address)
	if m == nil {
		return link{}, false
	}
	return link{channel: m[1], message: m[2]}, true
}

// ParseLink implements surface.Linker.
func (*App) ParseLink(address string) (channel string, id chat.MessageID, ok bool) {
	l, _ := parseLink(address)
	return "", chat.MessageID(l.message), l.message != ""
}

// Link implements surface.Linker. With several servers it is not known which one a thread is in.
func (a *App) Link(t chat.Thread, _ string) string {
	if len(a.Guilds) != 1 {
		return ""
	}
	return "https://discord.com/channels/" + a.Guilds[0] + "/" + channelOf(t)
}

// IsLink implements surface.LinkReader.
func (*App) IsLink(address string) bool { return linkForm.MatchString(address) }

var (
	errUnreadable = surface.Refusal("it leads to nothing in this server that both you and the bot can read")
	// Only someone who can read what a link leads to is told these.
	errPrivateThread = surface.Refusal("it leads to a private thread, which is read only from inside it")
	errWholeChannel  = surface.Refusal("it leads to a whole channel; give the link of a message")
)

// ReadLink implements surface.LinkReader. Nothing that decides who may read comes from the cache.
func (a *App) ReadLink(ctx context.Context, m chat.Inbound, address string) (surface.Linked, error) {
	l, ok := parseLink(address)
	if !ok {
		return surface.Linked{}, errUnreadable
	}
	channel, err := a.current(ctx, channelPath(l.channel))
	if err != nil {
		return surface.Linked{}, unreadable(err)
	}
	place, err := a.admit(ctx, m, channel)
	if err != nil {
		return surface.Linked{}, err
	}
	if l.message == "" && !isThread(channel) {
		return surface.Linked{}, errWholeChannel
	}
	linked, err := a.follow(ctx, l, channel)
	if err != nil {
		return surface.Linked{}, unreadable(err)
	}
	linked.Place = place
	return linked, nil
}

// unreadable gives every lasting failure the same words.
func unreadable(err error) error {
	if surface.Classify(err).Temporary() {
		return err
	}
	return errUnreadable
}

// admit describes a channel or a thread, if the sender of m can read it and m is in the same server or in a DM.
func (a *App) admit(ctx context.Context, m chat.Inbound, channel gjson.Result) (chat.Place, error) {
	id := channel.Get("id").Str
	if m.Direct && id == m.Thread.Channel {
		return chat.Place{Private: true}, nil
	}
	guild := channel.Get("guild_id").Str
	askedIn, err := a.object(ctx, channelPath(m.Thread.Channel))
	if err != nil {
		return chat.Place{}, unreadable(err)
	}
	if !slices.Contains(a.Guilds, guild) || !m.Direct && askedIn.Get("guild_id").Str != guild {
		return chat.Place{}, errUnreadable
	}
	r, err := a.currentRules(ctx, channel)
	if err != nil {
		return chat.Place{}, unreadable(err)
	}
	if err := a.checkReader(ctx, m.Sender.ID, r, channel); err != nil {
		return chat.Place{}, unreadable(err)
	}
	private := isKind(channel, privateThread)
	if private && id != m.Thread.ID {
		// A Place cannot say that a thread has fewer readers than the rest of its channel.
		return chat.Place{}, errPrivateThread
	}
	elsewhereInChannel := r.channel.Get("id").Str == m.Thread.Channel && id != m.Thread.ID
	if elsewhereInChannel && r.hidesHistory() {
		return chat.Place{}, errHistoryHidden
	}
	return chat.Place{Name: "#" + r.channel.Get("name").Str, Private: private || !r.openToAll()}, nil
}

// currentRules reads the rules of a channel, or of a thread's channel.
func (a *App) currentRules(ctx context.Context, channel gjson.Result) (rules, error) {
	r := rules{guild: channel.Get("guild_id").Str, channel: channel}
	guild, err := a.current(ctx, "/guilds/"+r.guild)
	if err != nil {
		return r, err
	}
	r.owner = guild.Get("owner_id").Str
	r.roles = guild.Get("roles")
	if isThread(channel) {
		r.channel, err = a.current(ctx, channelPath(channel.Get("parent_id").Str))
		if err != nil {
			return r, err
		}
	}
	if !r.roles.IsArray() || !r.channel.Get("permission_overwrites").IsArray() {
		return r, errUnreadable
	}
	return r, nil
}

// checkReader fails unless Discord would show a person the earlier messages of a channel or a thread.
func (a *App) checkReader(ctx context.Context, who chat.PersonID, r rules, channel gjson.Result) error {
	found, err := a.current(ctx, memberPath(r.guild, who))
	if err != nil {
		return err
	}
	may := r.permissionsOf(memberOf(found))
	if !hasJoined(found) || !may.has(r.toRead()) {
		return errUnreadable
	}
	if !isKind(channel, privateThread) || may.has(manageThreads) {
		return nil
	}
	invited, err := a.current(ctx, channelPath(channel.Get("id").Str)+"/thread-members/"+url.PathEscape(string(who)))
	if err == nil && !invited.Exists() {
		return errUnreadable
	}
	return err
}

// follow reads the message that a link names, and the thread that it is in or begins.
func (a *App) follow(ctx context.Context, l link, channel gjson.Result) (surface.Linked, error) {
	linked := surface.Linked{Address: addressOf(l.channel, channel, l.message)}
	var named []chat.Inbound
	if l.message != "" {
		d, err := a.current(ctx, messagePath(l.channel, l.message))
		if err != nil {
			return linked, err
		}
		if !d.Exists() {
			return linked, errUnreadable
		}
		named, err = a.posts(ctx, []gjson.Result{d})
		if err != nil {
			return linked, err
		}
	}
	if len(named) > 0 {
		linked.Address = named[0].Address
	}
	// A main line is all that was ever said in its channel, so there the link stands for one message.
	if linked.Address.Thread.ID != mainLine {
		posts, err := a.History(ctx, linked.Address, time.Time{})
		if err != nil {
			return linked, err
		}
		linked.Posts = posts
	}
	if len(named) > 0 && !slices.ContainsFunc(linked.Posts, func(m chat.Inbound) bool { return m.ID == named[0].ID }) {
		linked.Posts = append(linked.Posts, named[0])
		slices.SortStableFunc(linked.Posts, func(a, b chat.Inbound) int { return a.SentAt.Compare(b.SentAt) })
	}
	if len(linked.Posts) == 0 {
		return linked, errUnreadable
	}
	linked.Named = slices.Concat(named, linked.Posts)[0].ID
	return linked, nil
}

// CanRead implements surface.ReaderDirectory.
func (a *App) CanRead(ctx context.Context, m chat.Inbound) (bool, error) {
	if m.Direct {
		return true, nil
	}
	channel, err := a.current(ctx, channelPath(channelOf(m.Thread)))
	if err == nil && !channel.Exists() {
		// A message that nobody has replied to has no thread.
		channel, err = a.current(ctx, channelPath(m.Thread.Channel))
	}
	if err != nil {
		return false, err
	}
	r, err := a.currentRules(ctx, channel)
	if err != nil {
		return false, err
	}
	err = a.checkReader(ctx, m.Sender.ID, r, channel)
	if errors.Is(err, errUnreadable) {
		return false, nil
	}
	return err == nil, err
}
