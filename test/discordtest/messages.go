package discordtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	st "parley/test/surfacetest"
)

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
	Reference   *Reference        `json:"message_reference,omitempty"`
	EditedAt    time.Time         `json:"edited_timestamp,omitzero"`
	Nonce       string            `json:"nonce,omitempty"`
	// File is the name and the content of what the bot attached.
	File string `json:"-"`
	// Pinged is whom the bot's message notified.
	Pinged string `json:"-"`
}

// Reference names the message that a reply answers.
type Reference struct {
	ID string `json:"message_id"`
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

func (d *Discord) find(channel, id string) *Message {
	for _, m := range d.messages {
		if m.ID == id && m.Channel == channel {
			return m
		}
	}
	return nil
}

func (d *Discord) serveMessages() {
	const in = "/channels/{in}"
	d.handle("POST "+in+"/typing", func(st.Call) st.Answer { return st.Answer{Status: http.StatusNoContent} })
	d.handle("GET "+in+"/messages", d.listMessages)
	d.handle("POST "+in+"/messages", d.createMessage)
	d.handleMessage("GET "+in+"/messages/{id}", func(_ st.Call, m *Message) st.Answer { return st.OK("%s", m) })
	d.handleMessage("PATCH "+in+"/messages/{id}", func(c st.Call, m *Message) st.Answer {
		d.take(m, "MessageEditRequestPartial", c.Result)
		m.EditedAt = time.Now()
		d.dispatch("MESSAGE_UPDATE", st.JSON("%s", m))
		return st.OK("%s", m)
	})
	d.handleMessage("DELETE "+in+"/messages/{id}", func(_ st.Call, m *Message) st.Answer {
		if m.By != Self {
			return d.Violation("the bot deletes someone's message %s", m.ID)
		}
		d.remove(*m)
		return st.Answer{Status: http.StatusNoContent}
	})
	d.handle("POST "+in+"/messages/{id}/threads", func(c st.Call) st.Answer {
		d.Validate(schemas+"CreateTextThreadWithMessageRequest", c.Raw)
		switch in, id := c.PathValue("in"), c.PathValue("id"); {
		case d.place(in).Type == 15:
			return refuse(http.StatusBadRequest, 50024)
		case d.place(in).Type != 0:
			return d.Violation("%s takes no threads", in)
		case d.botLacks(in, CreateThreads):
			return refuse(http.StatusForbidden, 50013)
		case d.place(id) != nil:
			return refuse(http.StatusBadRequest, 160004)
		case d.find(in, id) == nil:
			return refuse(http.StatusNotFound, 10008)
		}
		d.openThread(&Place{ID: c.PathValue("id"), Type: 11, Parent: c.PathValue("in"), Owner: Self})
		return st.OK("{}")
	})
}

// handleMessage serves a call on a message that exists.
func (d *Discord) handleMessage(pattern string, serve func(st.Call, *Message) st.Answer) {
	d.handle(pattern, func(c st.Call) st.Answer {
		m := d.find(c.PathValue("in"), c.PathValue("id"))
		switch {
		case d.place(c.PathValue("in")).Type == 15:
			return refuse(http.StatusBadRequest, 50024)
		case m == nil:
			return refuse(http.StatusNotFound, 10008)
		}
		return serve(c, m)
	})
}

func (d *Discord) listMessages(c st.Call) st.Answer {
	limit, err := strconv.Atoi(cmp.Or(c.FormValue("limit"), "50"))
	if err != nil || limit < 1 || limit > 100 || d.place(c.PathValue("in")).Type == 15 {
		return d.Violation("Discord would not list %s", c.URL)
	}
	page := []*Message{}
	before := gjson.Parse(c.FormValue("before"))
	for _, m := range slices.Backward(d.messages) {
		early := !before.Exists() || gjson.Parse(m.ID).Int() < before.Int()
		if m.Channel == c.PathValue("in") && len(page) < limit && early {
			page = append(page, m)
		}
	}
	return st.OK("%s", page)
}

func (d *Discord) createMessage(c st.Call) st.Answer {
	m := Message{Channel: c.PathValue("in"), By: Self}
	if file, header, err := c.FormFile("files[0]"); err == nil {
		content, _ := io.ReadAll(file)
		m.File = header.Filename + ": " + string(content)
		c.Result = gjson.Parse(c.FormValue("payload_json"))
	}
	d.take(&m, "MessageCreateRequest", c.Result)
	needs := SendMessages
	if d.place(m.Channel).Parent != "" {
		needs = SendInThreads
	}
	replied := d.find(m.Channel, c.Get("message_reference.message_id").Str)
	switch {
	case d.place(m.Channel).Type == 15:
		return refuse(http.StatusBadRequest, 50008)
	case d.botLacks(m.Channel, needs):
		return refuse(http.StatusForbidden, 50013)
	case replied != nil:
		m = m.replying(*replied)
	case c.Get("message_reference").Exists() && c.Get("message_reference.fail_if_not_exists").Raw != "false":
		return refuse(http.StatusBadRequest, 50035)
	}
	m.Nonce = c.Get("nonce").Str
	for _, old := range d.messages {
		if c.Get("enforce_nonce").Bool() && old.Nonce == m.Nonce && time.Since(old.At) < 3*time.Minute {
			return st.OK("%s", old)
		}
	}
	return d.Posting(st.Limited, func() st.Answer { return st.OK("%s", d.add(m)) })
}

// replying makes m a reply. Discord sends only one message of a chain along.
func (m Message) replying(to Message) Message {
	to.RepliesTo = nil
	m.Type = 19
	m.RepliesTo = &to
	m.Reference = &Reference{ID: to.ID}
	return m
}

var (
	bareLink = regexp.MustCompile(`(?:^|[^<])(https?://)`)
	// Only backticks make code, which neither an indent nor tildes do.
	code = regexp.MustCompile("(?s)```.+?```|`[^`]+`")
	// quiet matches allowed mentions that notify nobody, or one person.
	quiet = regexp.MustCompile(`^\{"parse":\[\](?:,"users":\["(\d+)"\])?\}$`)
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
	allowed := quiet.FindStringSubmatch(sent.Get("allowed_mentions").Raw)
	if allowed == nil || bareLink.MatchString(code.ReplaceAllString(m.Content, "")) {
		d.Violation("SHOW-7: this may ping or unfurl: %.300s", sent.Raw)
		return
	}
	// Only a mention in a new message's own text notifies.
	if m.ID == "" && strings.Contains(m.Content, "<@"+allowed[1]+">") {
		m.Pinged = allowed[1]
	}
}

func (d *Discord) newID() string {
	d.lastID = max(d.lastID+1, (time.Now().UnixMilli()-1420070400000)<<22, 1e17)
	return fmt.Sprint(d.lastID)
}

func (d *Discord) add(m Message) Message {
	if m.ID == "" {
		m.ID = d.newID()
	}
	m.At = time.Now()
	d.messages = append(d.messages, new(m))
	d.dispatch("MESSAGE_CREATE", st.JSON("%s", m))
	return m
}

func (d *Discord) remove(m Message) {
	d.messages = slices.DeleteFunc(d.messages, func(other *Message) bool { return other.ID == m.ID })
	d.dispatch("MESSAGE_DELETE", st.JSON(`{"id":%s,"channel_id":%s}`, m.ID, m.Channel))
}

// Say posts, with files whose content is their name. Given a message's id as the channel, it opens a thread there.
func (d *Discord) Say(by, channel, text string, files ...string) Message {
	m := Message{Channel: channel, By: user(by), Content: text}
	for _, name := range files {
		address := d.URL + "/files/" + name + "?hm=" + Signature
		m.Attachments = append(m.Attachments, st.JSON(`{"filename":%s,"url":%s}`, name, address))
	}
	return d.Show(m)
}

// Show is Say for any message.
func (d *Discord) Show(m Message) Message {
	d.Lock()
	defer d.Unlock()
	if d.place(m.Channel) == nil {
		d.openThread(&Place{ID: m.Channel, Type: 11, Parent: Channel, Owner: string(m.By)})
	}
	return d.add(m)
}

// ReplyTo uses the Reply button.
func (d *Discord) ReplyTo(by string, to Message, text string) Message {
	d.Lock()
	defer d.Unlock()
	return d.add(Message{Channel: to.Channel, By: user(by), Content: text}.replying(to))
}

// PostInForum begins a post that has the tag "bug". Its first message has the post's id.
func (d *Discord) PostInForum(by, title, text string) Message {
	d.Lock()
	defer d.Unlock()
	id := d.newID()
	d.openThread(&Place{ID: id, Type: 11, Name: title, Parent: Forum, Owner: by, Applied: []string{bugTag}})
	return d.add(Message{ID: id, Channel: id, By: user(by), Content: text})
}

// Rewrite has its author edit a message.
func (d *Discord) Rewrite(m Message, text string) Message {
	d.Lock()
	defer d.Unlock()
	stored := d.find(m.Channel, m.ID)
	stored.Content = text
	stored.EditedAt = time.Now()
	d.dispatch("MESSAGE_UPDATE", st.JSON("%s", stored))
	return *stored
}

// Pin has someone pin a message, which Discord delivers as an update.
func (d *Discord) Pin(m Message) {
	d.With(func() { d.dispatch("MESSAGE_UPDATE", st.JSON("%s", d.find(m.Channel, m.ID))) })
}

// Delete has someone delete a message.
func (d *Discord) Delete(m Message) { d.With(func() { d.remove(m) }) }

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
