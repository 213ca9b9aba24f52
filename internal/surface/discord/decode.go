package discord

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
	"parley/internal/surface"
)

// The kinds of message that have content. The others are notices, whose words each client makes up.
const (
	plainMessage  = 0
	replyMessage  = 19
	commandAnswer = 20
	menuAnswer    = 23
	autoModAlert  = 24
	pollResult    = 46
)

// discordItself sends what Discord posts in a person's name.
var discordItself = chat.Person{ID: "discord", Name: "Discord", Bot: true}

// header has who sent a message and when. A webhook's author has the webhook's id, whatever name it posts under.
func header(d gjson.Result) chat.Inbound {
	m := chat.Inbound{
		ID:     chat.MessageID(d.Get("id").Str),
		Kind:   chat.Post,
		Sender: person(d.Get("author")),
		SentAt: d.Get("timestamp").Time(),
	}
	m.Sender.Bot = m.Sender.Bot || d.Get("webhook_id").Str != ""
	switch d.Get("type").Int() {
	case plainMessage, replyMessage, commandAnswer, menuAnswer:
	case autoModAlert, pollResult:
		m.Sender = discordItself
	default:
		m.Kind = chat.System
	}
	return m
}

// isReply reports whether a message is shown under another, which it is about.
func isReply(d gjson.Result) bool {
	kind := d.Get("type").Int()
	return kind == replyMessage || kind == menuAnswer && d.Get("message_reference").Exists()
}

// decoder turns what a message shows into text, files and omissions. It makes no call of its own.
type decoder struct {
	// hosts reports whether an address is Discord's.
	hosts func(address string) bool
	// role and channelName return nothing for an id that they cannot name.
	role        func(id string) gjson.Result
	channelName func(id string) string
	// heading has the title of the forum's post that the message begins.
	heading string
}

// command matches what may be a message to Parley itself, where added text would be taken for arguments.
var command = regexp.MustCompile(`^(?:<@\d+>|[\s,:*_~\x60])*[!！]\pL`)

// decode fills in Text, Mentions, Files and Omitted. As on Discord, a mention in an embed notifies nobody.
func (c decoder) decode(m *chat.Inbound, d gjson.Result) {
	s := c.show(d, m.Sender.Bot)
	if m.Sender == discordItself {
		m.Text = markdown.Quote(s.words)
	} else {
		surface.ReadText(m, s.words, mention, c.mentioned)
	}
	// People's mentions stay as ids here, for routing.
	m.Text = c.spellOut(strings.Trim(m.Text, " "), gjson.Result{})
	rest := joined("\n\n", c.heading, c.spellOut(joined("\n\n", s.extras...), d.Get("mentions")))
	if command.MatchString(m.Text) {
		m.About = rest
	} else {
		m.Text = joined("\n\n", m.Text, rest)
	}
	m.Files = s.files
	m.Omitted = s.omitted
}

// decodeReplied adds the message that m replies to, with its files.
func (c decoder) decodeReplied(m *chat.Inbound, replied gjson.Result) {
	if !replied.IsObject() {
		m.Omitted = append(m.Omitted, chat.Omission{
			What: "the message that it replies to", Why: "that has been deleted, or the bot lacks Read Message History",
		})
		return
	}
	author := header(replied).Sender
	s := c.show(replied, author.Bot)
	var names []string
	for _, f := range s.files {
		names = append(names, f.Name)
	}
	shown := joined("\n\n", c.whole(s, replied), marked("Its files: ", joined(", ", names...)))
	m.About = joined("\n\n", m.About, marked("It replies to "+author.Shown()+", who wrote:\n", shown))
	m.Files = append(m.Files, s.files...)
	m.Omitted = append(m.Omitted, s.omitted...)
}

// whole is all the text of a message that addresses nobody here.
func (c decoder) whole(s *shown, d gjson.Result) string {
	return c.spellOut(joined("\n\n", s.words, joined("\n\n", s.extras...)), d.Get("mentions"))
}

// joined leaves out the parts that are empty.
func joined(between string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), between)
}
