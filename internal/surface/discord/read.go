package discord

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/lib/panics"
	"parley/internal/surface"
)

// The kinds of message that people write.
const plainMessage, replyMessage = 0, 19

var mention = regexp.MustCompile(`(<@[!&]?\d+>)`)

// read decodes a message. A post in a channel is the root of the thread that has, or will have, its id.
func (a *App) read(ctx context.Context, d gjson.Result) (chat.Inbound, error) {
	id, in := d.Get("id").Str, d.Get("channel_id").Str
	m := chat.Inbound{
		Address: chat.Address{Thread: chat.Thread{Surface: Name, Channel: in, ID: id}}, ID: chat.MessageID(id), Kind: chat.Post, Root: true,
		Sender: person(d.Get("author")), SentAt: d.Get("timestamp").Time(), RepliesTo: chat.PersonID(d.Get("referenced_message.author.id").Str),
	}
	if kind := d.Get("type").Int(); kind != plainMessage && kind != replyMessage {
		m.Kind = chat.System
	}
	m.Sender.Bot = m.Sender.Bot || d.Get("webhook_id").Str != ""
	channel, err := a.object(ctx, "/channels/"+in)
	// These look-ups decide whom it addresses, so it is not stored while one fails in a way that passes.
	lookUp := func(path string) gjson.Result {
		found, failed := a.object(ctx, path)
		if failed != nil && surface.Classify(failed).Temporary() {
			err = failed
		}
		return found
	}
	switch kind := channel.Get("type").Int(); {
	case err != nil:
		return m, err
	case isThread(channel):
		m.Thread.Channel, m.Thread.ID, m.Root = channel.Get("parent_id").Str, in, id == in
		m.RootAuthor = chat.PersonID(lookUp("/channels/" + m.Thread.Channel + "/messages/" + in).Get("author.id").Str)
	case kind == dmChannel, kind == voiceChannel, kind == stageChannel:
		m.Thread.ID, m.Via, m.Root, m.Main, m.Direct = mainLine, in, false, true, kind == dmChannel
	case d.Get("referenced_message.content").Str != "":
		// It is outside the thread that this message begins, so no history will have it.
		m.About = "It replies to " + person(d.Get("referenced_message.author")).Shown() + ", who wrote:\n" + untag.Replace(d.Get("referenced_message.content").Str)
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
	m.Text = strings.Trim(untag.Replace(m.Text), " ")
	for _, forwarded := range d.Get("message_snapshots.#.message.content").Array() {
		m.Text += "\n\n> " + strings.ReplaceAll(forwarded.Str, "\n", "\n> ")
	}
	for _, text := range d.Get("embeds.#.[title,description,fields.#.[name,value]]|@flatten:{\"deep\":true}").Array() {
		if m.Sender.Bot {
			m.Text += "\n" + text.Str
		}
	}
	for _, f := range d.Get("attachments").Array() {
		file := chat.File{Name: f.Get("filename").Str, Type: f.Get("content_type").Str, Size: f.Get("size").Int()}
		m.Files = append(m.Files, surface.SignedFile(file, f.Get("url").Str, time.Now().Add(addressLasts)))
	}
	return m, err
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
		} else if found[0] == '>' {
			return found + "\n"
		}
		code := strings.Trim(found, "\n")
		if code = code[3 : len(code)-3]; !strings.Contains(code, "\n") {
			return found
		} else if !language.MatchString(code) {
			code = "\n" + code
		}
		return "\n```" + strings.TrimSuffix(code, "\n") + "\n```\n"
	})
}

// firstAt is below the id of every message from that time on.
func firstAt(t time.Time) int64 { return max(t.UnixMilli()-1420070400000, 0) << 22 }

const pageSize, maxPages = 100, 10

// since reads a channel back to a time, oldest first. One that is gone or hidden has nothing.
func (a *App) since(ctx context.Context, channel string, after time.Time) (all []gjson.Result, _ error) {
	for page, before := 0, ""; page < maxPages; page++ {
		r, err := a.call(ctx, http.MethodGet, fmt.Sprintf("/channels/%s/messages?limit=%d%s", channel, pageSize, before), nil)
		if r.Status == http.StatusNotFound || r.Status == http.StatusForbidden {
			break
		} else if err != nil {
			return nil, err
		}
		newer := slices.DeleteFunc(r.Array(), func(d gjson.Result) bool { return !d.Get("timestamp").Time().After(after) })
		if all = append(all, newer...); len(newer) < pageSize {
			break
		}
		before = "&before=" + all[len(all)-1].Get("id").Str
	}
	slices.Reverse(all)
	return all, nil
}

// target is the channel that a thread's messages are in.
func target(to chat.Address) string { return cmp.Or(to.Via, to.Thread.ID, to.Thread.Channel) }

// History implements surface.Historian.
func (a *App) History(ctx context.Context, in chat.Address, after time.Time) (all []chat.Inbound, _ error) {
	entries, err := a.since(ctx, target(in), after)
	if in.Via == "" && in.Thread.ID != "" {
		if root, _ := a.object(ctx, "/channels/"+in.Thread.Channel+"/messages/"+in.Thread.ID); root.Get("timestamp").Time().After(after) {
			entries = slices.Insert(entries, 0, root)
		}
	}
	for _, d := range entries {
		var m chat.Inbound
		var readErr error
		// A message that causes a panic is left out, so that the others are still read.
		panics.Log(a.env.Log, func() { m, readErr = a.read(ctx, d) })
		if err = cmp.Or(err, readErr); m.Kind == chat.Post {
			all = append(all, m)
		}
	}
	return all, err
}

// CatchUp implements surface.Catcher. It reads the listed servers' channels and open threads that have news, and the known DMs.
func (a *App) CatchUp(ctx context.Context, since time.Time, known []chat.Thread, receive func(chat.Inbound) error) error {
	var places []string
	for _, guild := range a.Guilds {
		for _, path := range []string{"/channels", "/threads/active"} {
			r, err := surface.Retry(ctx, func() (surface.Reply, error) { return a.call(ctx, http.MethodGet, "/guilds/"+guild+path, nil) })
			if err != nil && surface.Classify(err).Temporary() {
				return err
			}
			for _, c := range r.Get("[threads,@this].0").Array() {
				if c.Get("last_message_id").Int() >= firstAt(since) {
					places = append(places, c.Get("id").Str)
				}
			}
		}
	}
	for _, t := range known {
		if t.ID == mainLine {
			places = append(places, t.Channel)
		}
	}
	for _, channel := range places {
		missed, err := surface.Retry(ctx, func() ([]chat.Inbound, error) { return a.History(ctx, chat.Address{Via: channel}, since) })
		if err != nil && surface.Classify(err).Final() {
			// Some kinds of channel hold only threads.
			continue
		}
		for _, m := range missed {
			m.Late = true
			err = cmp.Or(err, receive(m))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
