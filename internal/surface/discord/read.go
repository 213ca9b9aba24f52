package discord

import (
	"context"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// maxChannelsNamed bounds the look-ups that one message can cause.
const maxChannelsNamed = 10

// reading is the look-ups for one message.
type reading struct {
	*App
	// channel is the one that the message is in, which may be a thread.
	channel gjson.Result
	// named has the names of the channels that the message mentions.
	named map[string]string
	// outage is a temporary fault of a look-up that decides what the message says, or to whom.
	// The message is not stored until that has passed.
	outage error
}

// read decodes a message, and looks up what it leaves out.
func (a *App) read(ctx context.Context, d gjson.Result) (chat.Inbound, error) {
	in := d.Get("channel_id").Str
	channel, err := a.object(ctx, channelPath(in))
	if err != nil {
		return chat.Inbound{}, err
	}
	m := header(d)
	m.Address = addressOf(in, channel, d.Get("id").Str)
	m.Root = m.Thread.ID == string(m.ID)
	m.Main = m.Thread.ID == mainLine
	m.Direct = isKind(channel, dmChannel)

	r := &reading{App: a, channel: channel, named: map[string]string{}}
	c := decoder{
		hosts:       a.hosts,
		role:        func(id string) gjson.Result { return r.role(ctx, id) },
		channelName: func(id string) string { return r.channelName(ctx, id) },
	}
	self, err := a.self(ctx)
	if err != nil {
		return m, err
	}
	var replied gjson.Result
	replies := isReply(d) && m.Sender.ID != self
	if replies {
		replied = r.replied(ctx, d)
	}
	switch root := chainRoot(self, d, replied); {
	case isThread(channel):
		c.heading = r.readThread(ctx, &m)
	case m.Root && root != "":
		m.Thread.ID = root
		m.Via = in
		m.Root = false
	}
	c.decode(&m, d)
	m.RepliesTo = chat.PersonID(replied.Get("author.id").Str)
	// The agent knows what it has said in this conversation.
	if replies && (m.RepliesTo != self || m.Root) {
		c.decodeReplied(&m, replied)
	}
	return m, r.outage
}

// addressOf places a message. A post in a channel is the root of the thread that has, or will have, its id.
func addressOf(in string, channel gjson.Result, id string) chat.Address {
	switch {
	case isThread(channel):
		return chat.Address{Thread: chat.Thread{Surface: Name, Channel: channel.Get("parent_id").Str, ID: in}}
	case isKind(channel, dmChannel), isVoice(channel):
		return chat.Address{Thread: chat.Thread{Surface: Name, Channel: in, ID: mainLine}, Via: in}
	}
	return chat.Address{Thread: chat.Thread{Surface: Name, Channel: in, ID: id}}
}

// chainRoot is the root of the conversation that one of the bot's replies, or a reply to one, belongs to.
// It is "" for any other message. The bot replies only where it has no thread, and always to the root.
func chainRoot(self chat.PersonID, d, replied gjson.Result) string {
	for _, message := range []gjson.Result{d, replied} {
		if message.Get("author.id").Str == string(self) && message.Get("type").Int() == replyMessage {
			return message.Get("message_reference.message_id").Str
		}
	}
	return ""
}

func (r *reading) guild() string { return r.channel.Get("guild_id").Str }

func (r *reading) lookUp(ctx context.Context, path string) gjson.Result {
	found, err := r.object(ctx, path)
	if err != nil && surface.Classify(err).Temporary() {
		r.outage = err
	}
	return found
}

func (r *reading) role(ctx context.Context, id string) gjson.Result {
	if r.guild() == "" {
		return gjson.Result{}
	}
	return byID(r.lookUp(ctx, rolesPath(r.guild())), id)
}

// readThread finds who wrote the thread's root. For the root of a forum's post it returns the title and the tags.
func (r *reading) readThread(ctx context.Context, m *chat.Inbound) (heading string) {
	parent := r.lookUp(ctx, channelPath(m.Thread.Channel))
	if !isForum(parent) {
		root := r.lookUp(ctx, messagePath(m.Thread.Channel, m.Thread.ID))
		m.RootAuthor = chat.PersonID(root.Get("author.id").Str)
		return ""
	}
	m.RootAuthor = chat.PersonID(r.channel.Get("owner_id").Str)
	if !m.Root {
		return ""
	}
	var tags []string
	for _, id := range r.channel.Get("applied_tags").Array() {
		tags = append(tags, byID(parent.Get("available_tags"), id.Str).Get("name").Str)
	}
	return joined("\n", "Title: "+r.channel.Get("name").Str, marked("Tags: ", joined(", ", tags...)))
}

// replied is the message that a reply answers. Discord sends null for one that is deleted, and may send nothing.
func (r *reading) replied(ctx context.Context, d gjson.Result) gjson.Result {
	replied := d.Get("referenced_message")
	id := d.Get("message_reference.message_id").Str
	if replied.Exists() || id == "" {
		return replied
	}
	return r.lookUp(ctx, messagePath(d.Get("channel_id").Str, id))
}

// channelName names a channel of this server that is seen by all who see the message. It returns "" for any other.
func (r *reading) channelName(ctx context.Context, id string) string {
	name, known := r.named[id]
	if known || len(r.named) >= maxChannelsNamed || !snowflake.MatchString(id) || r.guild() == "" {
		return name
	}
	r.named[id] = ""
	// A name is not worth holding the message up for, so a look-up that fails leaves the id.
	channel, _ := r.object(ctx, channelPath(id))
	if channel.Get("guild_id").Str != r.guild() || isKind(channel, privateThread) {
		return ""
	}
	there := r.rulesOf(ctx, channel)
	if there.channel.Exists() && there.isSeenFrom(r.rulesOf(ctx, r.channel)) {
		r.named[id] = strings.TrimSpace(channel.Get("name").Str)
	}
	return r.named[id]
}

// rulesOf gives those of a channel, or of a thread's channel. It leaves empty what cannot be looked up.
func (r *reading) rulesOf(ctx context.Context, channel gjson.Result) rules {
	found := rules{guild: r.guild(), channel: channel}
	if isThread(channel) {
		found.channel, _ = r.object(ctx, channelPath(channel.Get("parent_id").Str))
	}
	found.roles, _ = r.object(ctx, rolesPath(r.guild()))
	return found
}
