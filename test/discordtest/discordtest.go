// Package discordtest is a strict fake of Discord, with one server and one bot.
package discordtest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"parley/internal/surface/discord"
	st "parley/test/surfacetest"
	"parley/test/webtest"
)

// The fake's ids. Eve is not in the server, and Role is the bot's own.
const (
	Role    = "1400000000000000002"
	Self    = "1400000000000000003"
	Channel = "1400000000000000005"
	Ana     = "1400000000000000006"
	Guild   = "1400000000000000007"
	Ben     = "1400000000000000020"
	Eve     = "1400000000000000021"
	Robot   = "1400000000000000022"
	// Voice is a voice channel, whose chat has no threads, and Forum holds nothing but threads.
	Voice = "1400000000000000030"
	Forum = "1400000000000000031"
	// Mention names the bot in a message's text.
	Mention = "<@" + Self + ">"
)

// Discord is the service.
type Discord struct {
	*st.Fake
	Options discord.Options
	// Closed has @everyone see no channel. RolesDown fails the next reading of the roles.
	Closed, RolesDown atomic.Bool
	gateway
	// parents has each thread's channel.
	parents   map[string]string
	messages  []*Message
	callbacks map[string]chan gjson.Result
	lastID    int64
}

type user string

func (u user) MarshalJSON() ([]byte, error) {
	return st.JSON(`{"id":%s,"username":"someone","bot":%s}`, string(u), u == Self || u == Robot), nil
}

// Message is a message in a channel, a thread or a DM.
type Message struct {
	ID          string            `json:"id"`
	Channel     string            `json:"channel_id"`
	By          user              `json:"author"`
	At          time.Time         `json:"timestamp"`
	Type        int               `json:"type"`
	Content     string            `json:"content"`
	Embeds      json.RawMessage   `json:"embeds,omitempty"`
	Components  json.RawMessage   `json:"components,omitempty"`
	Attachments []json.RawMessage `json:"attachments,omitempty"`
	RepliesTo   *Message          `json:"referenced_message,omitempty"`
	Nonce       string            `json:"nonce,omitempty"`
	// File is the name and the content of what the bot attached.
	File string `json:"-"`
}

// untag removes the invisible characters that spell a post's key.
var untag = strings.NewReplacer("\u2061", "", "\u2062", "", "\u2063", "", "\u2064", "")

// Text is what people see of the message.
func (m Message) Text() string {
	const embedText = `#.[description,fields.#.[name,value],footer.text]|@flatten:{"deep":true}`
	lines := []string{untag.Replace(m.Content)}
	for _, text := range gjson.GetBytes(m.Embeds, embedText).Array() {
		lines = append(lines, text.Str)
	}
	return strings.Join(lines, "\n")
}

// DM is a person's channel with the bot.
func DM(person string) string { return "9" + person[1:] }

// New starts the fake.
func New(t *testing.T, serve func(http.Handler) *webtest.Server) *Discord {
	d := &Discord{Fake: st.NewFake(t, serve), parents: map[string]string{}, callbacks: map[string]chan gjson.Result{}}
	d.UseSchema(st.SamplePath("discord/openapi.json"))
	d.Options = discord.Options{Token: "dummy-discord-token", Guilds: []string{Guild}, Command: "echo", APIURL: d.URL}
	d.serveGateway()
	d.handle("GET /users/@me", func(st.Call) st.Answer { return st.OK("%s", user(Self)) })
	d.handle("GET /applications/@me", func(st.Call) st.Answer { return st.OK(`{"name":"echo","flags":524288}`) })
	d.handle("GET /guilds/"+Guild+"/roles", func(st.Call) st.Answer {
		if d.RolesDown.Swap(false) {
			return st.Fail(http.StatusBadGateway)
		}
		permissions := "1024"
		if d.Closed.Load() {
			permissions = "0"
		}
		return st.OK(`[{"id":%s,"tags":{"bot_id":%s}},{"id":%s,"permissions":%s}]`, Role, Self, Guild, permissions)
	})
	d.handle("GET /guilds/{id}/channels", func(c st.Call) st.Answer {
		return found(c.PathValue("id") == Guild, "[%s,%s]", d.channel(Forum), d.channel(Channel))
	})
	d.handle("GET /channels/"+Forum+"/messages", func(st.Call) st.Answer { return st.Fail(http.StatusBadRequest) })
	d.handle("GET /guilds/"+Guild+"/threads/active", func(st.Call) st.Answer {
		var all []json.RawMessage
		for id := range d.parents {
			all = append(all, d.channel(id))
		}
		return st.OK(`{"threads":%s}`, all)
	})
	d.handle("GET /guilds/"+Guild+"/members/{id}", func(c st.Call) st.Answer {
		return found(c.PathValue("id") != Eve, `{"user":%s}`, user(c.PathValue("id")))
	})
	d.handle("POST /users/@me/channels", func(c st.Call) st.Answer {
		return st.OK("%s", d.channel(DM(c.Get("recipient_id").Str)))
	})
	d.handle("PUT /applications/"+Self+"/commands", func(c st.Call) st.Answer {
		d.Validate(schemas+"ApplicationCommandUpdateRequest", c.Get("0").Raw)
		return st.OK("[]")
	})
	d.Handle("GET /files/{name}", func(c st.Call) st.Answer {
		if c.URL.Query().Get("hm") != Signature {
			return st.Fail(http.StatusNotFound)
		}
		return st.Answer{Body: []byte(c.PathValue("name") + c.Token())}
	})
	d.Handle("POST /interactions/{id}/dummy-interaction-token/callback", d.calledBack)
	d.serveMessages()
	return d
}

const schemas = "/components/schemas/"

func (d *Discord) handle(pattern string, serve func(st.Call) st.Answer) {
	d.Handle(pattern, func(c st.Call) st.Answer {
		if c.Header.Get("Authorization") != "Bot "+d.Options.Token || !strings.HasPrefix(c.UserAgent(), "DiscordBot (") {
			return st.Fail(http.StatusUnauthorized)
		}
		if in := c.PathValue("in"); in != "" && d.channel(in) == nil {
			return st.Answer{Status: http.StatusNotFound, Body: []byte(`{"code":10003}`)}
		}
		return serve(c)
	})
}

func found(ok bool, format string, values ...any) st.Answer {
	if !ok {
		return st.Fail(http.StatusNotFound)
	}
	return st.OK(format, values...)
}

func (d *Discord) channel(id string) json.RawMessage {
	last := fmt.Sprint(d.lastID)
	const inGuild = `{"id":%s,"type":%s,"name":%s,"guild_id":%s,"last_message_id":%s}`
	const thread = `{"id":%s,"type":11,"parent_id":%s,"guild_id":%s,"last_message_id":%s}`
	switch {
	case id == Channel:
		return st.JSON(inGuild, id, 0, "general", Guild, last)
	case id == Voice:
		return st.JSON(inGuild, id, 2, "other", Guild, last)
	case id == Forum:
		return st.JSON(inGuild, id, 15, "other", Guild, last)
	case d.parents[id] != "":
		return st.JSON(thread, id, d.parents[id], Guild, last)
	case strings.HasPrefix(id, "94000"):
		return st.JSON(`{"id":%s,"type":1}`, id)
	}
	return nil
}

func (d *Discord) find(c st.Call) *Message {
	for _, m := range d.messages {
		if m.ID == c.PathValue("id") && m.Channel == c.PathValue("in") {
			return m
		}
	}
	return nil
}

func (d *Discord) serveMessages() {
	const in = "/channels/{in}"
	d.handle("GET "+in, func(c st.Call) st.Answer { return st.OK("%s", d.channel(c.PathValue("in"))) })
	d.handle("POST "+in+"/typing", func(st.Call) st.Answer { return st.Answer{Status: http.StatusNoContent} })
	d.handle("GET "+in+"/messages/{id}", func(c st.Call) st.Answer { return found(d.find(c) != nil, "%s", d.find(c)) })
	d.handle("GET "+in+"/messages", func(c st.Call) st.Answer {
		page := []*Message{}
		before, _ := strconv.ParseInt(c.FormValue("before"), 10, 64)
		for _, m := range slices.Backward(d.messages) {
			if m.Channel == c.PathValue("in") && len(page) < 100 && (before == 0 || gjson.Parse(m.ID).Int() < before) {
				page = append(page, m)
			}
		}
		return st.OK("%s", page)
	})
	d.handle("POST "+in+"/messages/{id}/threads", func(c st.Call) st.Answer {
		d.Validate(schemas+"CreateTextThreadWithMessageRequest", c.Raw)
		switch {
		case d.parents[c.PathValue("id")] != "":
			return st.Answer{Status: http.StatusBadRequest, Body: []byte(`{"code":160004}`)}
		case c.PathValue("in") != Channel:
			return d.Violation("%s takes no threads", c.PathValue("in"))
		case d.find(c) == nil:
			return st.Fail(http.StatusNotFound)
		}
		d.openThread(c.PathValue("id"))
		return st.OK("{}")
	})
	d.handle("POST "+in+"/messages", func(c st.Call) st.Answer {
		m := Message{Channel: c.PathValue("in"), By: Self}
		if file, header, err := c.FormFile("files[0]"); err == nil {
			content, _ := io.ReadAll(file)
			m.File = header.Filename + ": " + string(content)
			c.Result = gjson.Parse(c.FormValue("payload_json"))
		}
		d.take(&m, "MessageCreateRequest", c.Result)
		m.Nonce = c.Get("nonce").Str
		for _, old := range d.messages {
			if c.Get("enforce_nonce").Bool() && old.Nonce == m.Nonce && time.Since(old.At) < 3*time.Minute {
				return st.OK("%s", old)
			}
		}
		return d.Posting(st.Limited, func() st.Answer { return st.OK("%s", d.add(m)) })
	})
	d.handle("PATCH "+in+"/messages/{id}", func(c st.Call) st.Answer {
		if m := d.find(c); m != nil {
			d.take(m, "MessageEditRequestPartial", c.Result)
		}
		return found(d.find(c) != nil, "{}")
	})
}

var (
	bareLink = regexp.MustCompile(`(?:^|[^<])(https?://)`)
	// Only backticks make code, which neither an indent nor tildes do.
	code = regexp.MustCompile("(?s)```.+?```|`[^`]+`")
)

// take checks what is sent for a message, and puts it there.
func (d *Discord) take(m *Message, schema string, sent gjson.Result) {
	d.Validate(schemas+schema, sent.Raw)
	m.Content = sent.Get("content").Str
	m.Embeds = []byte(sent.Get("embeds").Raw)
	m.Components = []byte(sent.Get("components").Raw)
	inEmbeds := utf8.RuneCountInString(Message{Embeds: m.Embeds}.Text())
	if n := utf8.RuneCountInString(m.Content); n > 2000 || inEmbeds > 6100 {
		d.Violation("SHOW-6: a message of %d characters, or its embeds, is too long", n)
	}
	if sent.Get("allowed_mentions").Raw != `{"parse":[]}` || bareLink.MatchString(code.ReplaceAllString(m.Content, "")) {
		d.Violation("SHOW-7: this may ping or unfurl: %.300s", sent.Raw)
	}
}

func (d *Discord) add(m Message) Message {
	d.lastID = max(d.lastID+1, (time.Now().UnixMilli()-1420070400000)<<22, 1e17)
	m.ID = fmt.Sprint(d.lastID)
	m.At = time.Now()
	d.messages = append(d.messages, new(m))
	d.dispatch("MESSAGE_CREATE", st.JSON("%s", m))
	return m
}

func (d *Discord) openThread(id string) {
	d.parents[id] = Channel
	d.dispatch("THREAD_CREATE", d.channel(id))
}

// Say posts, with files whose content is their name. Given a message's id as the channel, it opens a thread there.
func (d *Discord) Say(by, channel, text string, files ...string) Message {
	d.Lock()
	defer d.Unlock()
	if d.channel(channel) == nil {
		d.openThread(channel)
	}
	m := Message{Channel: channel, By: user(by), Content: text}
	for _, name := range files {
		address := d.URL + "/files/" + name + "?hm=" + Signature
		m.Attachments = append(m.Attachments, st.JSON(`{"filename":%s,"url":%s}`, name, address))
	}
	return d.add(m)
}

// ReplyTo uses the Reply button.
func (d *Discord) ReplyTo(by string, to Message, text string) Message {
	d.Lock()
	defer d.Unlock()
	return d.add(Message{Channel: to.Channel, By: user(by), Content: text, Type: 19, RepliesTo: &to})
}

// In lists the bot's messages in a channel.
func (d *Discord) In(channel string) (all []Message) {
	d.Lock()
	defer d.Unlock()
	for _, m := range d.messages {
		if m.Channel == channel && m.By == Self {
			all = append(all, *m)
		}
	}
	return all
}

func (d *Discord) calledBack(c st.Call) st.Answer {
	switch c.Get("type").Int() {
	case 4:
		d.take(&Message{}, "IncomingWebhookInteractionRequest", c.Get("data"))
		if c.Get("data.flags").Int() != 64 {
			d.Violation("everyone would see %s", c.Raw)
		}
	case 9:
		d.Validate(schemas+"ModalInteractionCallbackRequest", c.Raw)
	}
	d.callbacks[c.PathValue("id")] <- c.Get("data")
	return st.Answer{Status: http.StatusNoContent}
}

// Interact sends an interaction, and returns the data of its answer, which must come within 3 s.
func (d *Discord) Interact(payload json.RawMessage) gjson.Result {
	answer := make(chan gjson.Result, 1)
	d.With(func() {
		d.callbacks[gjson.GetBytes(payload, "id").Str] = answer
		d.dispatch("INTERACTION_CREATE", payload)
	})
	select {
	case data := <-answer:
		return data
	case <-time.After(3 * time.Second):
		d.Violation("%.300s was not answered in time", payload)
		return gjson.Result{}
	}
}

func (d *Discord) interact(kind int, by string, on Message, data json.RawMessage) gjson.Result {
	var channel json.RawMessage
	d.With(func() { channel = d.channel(on.Channel) })
	const format = `{"id":%s,"token":"dummy-interaction-token","type":%s,"member":{"user":%s},
		"channel_id":%s,"channel":%s,"message":%s,"data":%s}`
	return d.Interact(st.JSON(format, rand.Text(), kind, user(by), on.Channel, channel, on, data))
}

// Slash runs the bot's command.
func (d *Discord) Slash(by, text string) gjson.Result {
	command := st.JSON(`{"name":"echo","options":[{"name":"command","value":%s}]}`, text)
	return d.interact(2, by, Message{Channel: Channel}, command)
}

// Press presses a button.
func (d *Discord) Press(by string, on Message, label string) gjson.Result {
	id := gjson.GetBytes(on.Components, `#.components|@flatten|#(label=="`+label+`").custom_id`).Str
	if id == "" {
		d.T.Fatalf("%s has no button %q", on.Components, label)
	}
	return d.interact(3, by, on, st.JSON(`{"custom_id":%s}`, id))
}

// Fill sends a modal that has one field.
func (d *Discord) Fill(by string, on Message, modal gjson.Result, text string) gjson.Result {
	const format = `{"custom_id":%s,"components":[{"type":10},{"type":18,"component":{"custom_id":%s,"value":%s}}]}`
	field := modal.Get("components.1.component.custom_id").Str
	return d.interact(5, by, on, st.JSON(format, modal.Get("custom_id").Str, field, text))
}

// Signature is in the address of each attachment.
const Signature = "dummy-attachment-signature"
