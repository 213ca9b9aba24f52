package discord

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// The kinds of message that people write.
const plainMessage, replyMessage = 0, 19

var mention = regexp.MustCompile(`(<@[!&]?\d+>)`)

// read decodes a message. A post in a channel is the root of the thread that has, or will have, its id.
func (a *App) read(ctx context.Context, d gjson.Result) (chat.Inbound, error) {
	id := d.Get("id").Str
	in := d.Get("channel_id").Str
	m := chat.Inbound{
		Address:   chat.Address{Thread: chat.Thread{Surface: Name, Channel: in, ID: id}},
		ID:        chat.MessageID(id),
		Kind:      chat.Post,
		Root:      true,
		Sender:    person(d.Get("author")),
		SentAt:    d.Get("timestamp").Time(),
		RepliesTo: chat.PersonID(d.Get("referenced_message.author.id").Str),
		Files:     filesOf(d),
	}
	if kind := d.Get("type").Int(); kind != plainMessage && kind != replyMessage {
		m.Kind = chat.System
	}
	m.Sender.Bot = m.Sender.Bot || d.Get("webhook_id").Str != ""
	channel, err := a.object(ctx, "/channels/"+in)
	if err != nil {
		return m, err
	}
	// These look-ups decide whom the message addresses, so it is not stored while one fails with a temporary fault.
	var lookUpErr error
	lookUp := func(path string) gjson.Result {
		found, err := a.object(ctx, path)
		if err != nil && surface.Classify(err).Temporary() {
			lookUpErr = err
		}
		return found
	}
	switch kind := channel.Get("type").Int(); {
	case isThread(channel):
		m.Thread.Channel = channel.Get("parent_id").Str
		m.Thread.ID = in
		m.Root = id == in
		m.RootAuthor = chat.PersonID(lookUp("/channels/" + m.Thread.Channel + "/messages/" + in).Get("author.id").Str)
	case kind == dmChannel, kind == voiceChannel, kind == stageChannel:
		m.Thread.ID = mainLine
		m.Via = in
		m.Root = false
		m.Main = true
		m.Direct = kind == dmChannel
	default:
		// The message replied to is outside the thread that this message begins, so no history will have it.
		m.About = describeReplied(d.Get("referenced_message"))
	}
	surface.ReadText(&m, commonMark(d.Get("content").Str), mention, func(tag string) ([]chat.PersonID, bool) {
		named := strings.Trim(tag, "<@!&>")
		if tag[2] == '&' {
			// People often pick a bot's own role for the bot.
			roles := lookUp("/guilds/" + channel.Get("guild_id").Str + "/roles")
			if named = roles.Get(`#(id=="` + named + `").tags.bot_id`).Str; named == "" {
				return nil, false
			}
		}
		return []chat.PersonID{chat.PersonID(named)}, false
	})
	m.Text = strings.Trim(untag.Replace(m.Text), " ") + extraText(d, m.Sender.Bot)
	return m, lookUpErr
}

// describeReplied tells the agent of the message that a post replies to, if that message has any text.
func describeReplied(replied gjson.Result) string {
	text := replied.Get("content").Str
	if text == "" {
		return ""
	}
	return "It replies to " + person(replied.Get("author")).Shown() + ", who wrote:\n" + untag.Replace(text)
}

// extraText is what a message shows besides its content: forwarded messages, and a bot's embeds.
func extraText(d gjson.Result, fromBot bool) string {
	var extra strings.Builder
	for _, forwarded := range d.Get("message_snapshots.#.message.content").Array() {
		extra.WriteString("\n\n> " + strings.ReplaceAll(forwarded.Str, "\n", "\n> "))
	}
	if fromBot {
		for _, text := range d.Get(`embeds.#.[title,description,fields.#.[name,value]]|@flatten:{"deep":true}`).Array() {
			extra.WriteString("\n" + text.Str)
		}
	}
	return extra.String()
}

func filesOf(d gjson.Result) (files []chat.File) {
	for _, f := range d.Get("attachments").Array() {
		file := chat.File{Name: f.Get("filename").Str, Type: f.Get("content_type").Str, Size: f.Get("size").Int()}
		files = append(files, surface.SignedFile(file, f.Get("url").Str, time.Now().Add(addressLasts)))
	}
	return files
}

// addressLasts is how long an attachment's signed address works.
const addressLasts = 24 * time.Hour

var (
	block    = regexp.MustCompile("(?ms)\n?```.+?```\n?|^>>> .*|(?:^> [^\n]*\n)+")
	language = regexp.MustCompile(`^[\w+#.-]*\n`)
)

// commonMark rewrites the blocks that end elsewhere on Discord. There a quote ends with its last marked line,
// ">>>" quotes all that follows, and a fence needs no line of its own.
func commonMark(text string) string {
	return block.ReplaceAllStringFunc(text, func(found string) string {
		if quoted, ok := strings.CutPrefix(found, ">>> "); ok {
			return "> " + strings.ReplaceAll(quoted, "\n", "\n> ")
		}
		if found[0] == '>' {
			return found + "\n"
		}
		fenced := strings.Trim(found, "\n")
		code := fenced[3 : len(fenced)-3]
		if !strings.Contains(code, "\n") {
			return found
		}
		if !language.MatchString(code) {
			code = "\n" + code
		}
		return "\n```" + strings.TrimSuffix(code, "\n") + "\n```\n"
	})
}
