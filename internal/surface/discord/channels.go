package discord

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// The kinds of channel.
const (
	textChannel   = 0
	dmChannel     = 1
	voiceChannel  = 2
	newsChannel   = 5
	newsThread    = 10
	publicThread  = 11
	privateThread = 12
	stageChannel  = 13
	forumChannel  = 15
	mediaChannel  = 16
)

func isKind(channel gjson.Result, kinds ...int64) bool {
	return channel.Exists() && slices.Contains(kinds, channel.Get("type").Int())
}

func isThread(c gjson.Result) bool { return isKind(c, newsThread, publicThread, privateThread) }
func isVoice(c gjson.Result) bool  { return isKind(c, voiceChannel, stageChannel) }

// isForum reports whether a channel holds only threads, each of which has its root inside.
func isForum(c gjson.Result) bool { return isKind(c, forumChannel, mediaChannel) }

func channelPath(id string) string          { return "/channels/" + id }
func messagePath(channel, id string) string { return channelPath(channel) + "/messages/" + id }
func rolesPath(guild string) string         { return "/guilds/" + guild + "/roles" }

// mainLine is the thread of a DM or of a voice channel's chat, which have no others.
const mainLine = "main"

// idOf is a thread's own id. A run's conversation has a further name after it.
func idOf(t chat.Thread) string {
	id, _, _ := strings.Cut(t.ID, "/")
	return id
}

// channelOf is the channel that a thread is.
func channelOf(t chat.Thread) string {
	if idOf(t) == mainLine {
		return t.Channel
	}
	return idOf(t)
}

// isInThread reports whether an address is one of Discord's threads, which may not have been opened yet.
func isInThread(to chat.Address) bool { return to.Via == "" && idOf(to.Thread) != "" }

// isReplyChain reports whether an address is a conversation by replies, in a channel where the bot has no threads.
func isReplyChain(to chat.Address) bool {
	return to.Via != "" && snowflake.MatchString(idOf(to.Thread))
}

// rootInChannel is the message that a thread hangs from. It is empty for a forum's post.
func (a *App) rootInChannel(ctx context.Context, t chat.Thread) (gjson.Result, error) {
	parent, err := a.object(ctx, channelPath(t.Channel))
	if err != nil || isForum(parent) {
		return gjson.Result{}, err
	}
	return a.object(ctx, messagePath(t.Channel, idOf(t)))
}

// Place implements surface.ChannelDirectory. A channel is private if it is hidden from the server's @everyone.
func (a *App) Place(ctx context.Context, in chat.Thread) (chat.Place, error) {
	channel, err := a.object(ctx, channelPath(in.Channel))
	guild := channel.Get("guild_id").Str
	if guild == "" {
		return chat.Place{Private: true}, err
	}
	thread, err := a.object(ctx, channelPath(channelOf(in)))
	if err != nil {
		return chat.Place{Private: true}, err
	}
	roles, err := a.object(ctx, rolesPath(guild))
	if err != nil {
		return chat.Place{Private: true}, err
	}
	everyone := rules{guild: guild, roles: roles, channel: channel}.permissionsOf(member{})
	apart := isKind(thread, privateThread)
	private := !everyone.has(viewChannel) || apart
	return chat.Place{Name: "#" + channel.Get("name").Str, Private: private, Apart: apart}, nil
}

func (a *App) dm(ctx context.Context, person string) (chat.Address, error) {
	r, err := a.call(ctx, http.MethodPost, "/users/@me/channels", surface.JSON(map[string]string{"recipient_id": person}))
	id := r.Get("id").Str
	return chat.Address{Thread: chat.Thread{Surface: Name, Channel: id, ID: mainLine}, Via: id}, err
}

// channelsOf lists a server's channels that have threads.
func (a *App) channelsOf(ctx context.Context, guild string) ([]gjson.Result, error) {
	list, err := a.object(ctx, "/guilds/"+guild+"/channels")
	if err != nil {
		return nil, err
	}
	if !list.Exists() {
		return nil, surface.Refusal("the bot is not in the server " + guild + "; invite it there")
	}
	return slices.DeleteFunc(list.Array(), func(c gjson.Result) bool {
		return !isKind(c, textChannel, newsChannel) && !isForum(c)
	}), nil
}

// isCalled reports whether a name, with or without its "#", or an id is the channel's.
func isCalled(channel gjson.Result, name string) bool {
	name = strings.TrimPrefix(name, "#")
	return channel.Get("id").Str == name || strings.EqualFold(channel.Get("name").Str, name)
}

var errNoSuchPlace = surface.Refusal("the listed servers have no such person, channel or thread")

// findChannel looks for a channel that has threads in the listed servers.
func (a *App) findChannel(ctx context.Context, name string) (gjson.Result, error) {
	for _, guild := range a.Guilds {
		all, err := a.channelsOf(ctx, guild)
		if err != nil {
			return gjson.Result{}, err
		}
		for _, channel := range all {
			if isCalled(channel, name) {
				return channel, nil
			}
		}
	}
	return gjson.Result{}, errNoSuchPlace
}

// Locate implements surface.Locator. A thread is the link of a message in it, or "CHANNEL/THREAD".
func (a *App) Locate(ctx context.Context, t surface.Target) (to chat.Address, direct bool, err error) {
	if snowflake.MatchString(t.Person) {
		to, err = a.dm(ctx, t.Person)
		return to, true, err
	}
	name, id, _ := strings.Cut(t.Channel+t.Thread, "/")
	if l, ok := parseLink(t.Thread); ok {
		name, id = l.channel, l.message
		if channel, _ := a.object(ctx, channelPath(name)); isThread(channel) {
			name, id = channel.Get("parent_id").Str, name
		}
	}
	channel, err := a.findChannel(ctx, name)
	switch {
	case err != nil:
		return to, false, err
	case t.Thread != "" && !snowflake.MatchString(id):
		return to, false, errNoSuchPlace
	case id == "" && isForum(channel):
		return to, false, surface.Refusal("Parley begins no post in a forum; give the link of one as the thread")
	}
	return chat.Address{Thread: chat.Thread{Surface: Name, Channel: channel.Get("id").Str, ID: id}}, false, nil
}
