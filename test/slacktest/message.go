package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Message is a message as Slack serves it.
type Message struct {
	Type        string          `json:"type"`
	Subtype     string          `json:"subtype,omitempty"`
	Channel     string          `json:"channel,omitempty"`
	ChannelType string          `json:"channel_type,omitempty"`
	TS          string          `json:"ts,omitempty"`
	EventTS     string          `json:"event_ts,omitempty"`
	ThreadTS    string          `json:"thread_ts,omitempty"`
	ParentUser  string          `json:"parent_user_id,omitempty"`
	User        string          `json:"user,omitempty"`
	BotID       string          `json:"bot_id,omitempty"`
	Text        string          `json:"text,omitempty"`
	Blocks      json.RawMessage `json:"blocks,omitempty"`
	Attachments json.RawMessage `json:"attachments,omitempty"`
	Files       []File          `json:"files,omitempty"`
	Metadata    json.RawMessage `json:"metadata,omitempty"`
	Reactions   json.RawMessage `json:"reactions,omitempty"`
	Edited      json.RawMessage `json:"edited,omitempty"`
	ReplyCount  int             `json:"reply_count,omitempty"`
	LatestReply string          `json:"latest_reply,omitempty"`
	Changed     *Message        `json:"message,omitempty"`
	Before      *Message        `json:"previous_message,omitempty"`
	DeletedTS   string          `json:"deleted_ts,omitempty"`
	// Username is the name that a workflow or a webhook posts under.
	Username string `json:"username,omitempty"`

	// At is when the message last changed. Earlier holds what it was before each edit.
	At      time.Time `json:"-"`
	Earlier []Message `json:"-"`

	stream stream
}

// Thread is the ts of its thread's root.
func (m Message) Thread() string { return cmp.Or(m.ThreadTS, m.TS) }

// Link is its permalink.
func (m Message) Link() string {
	id := "p" + strings.Replace(m.TS, ".", "", 1)
	return "https://example.slack.com/archives/" + m.Channel + "/" + id + "?thread_ts=" + m.Thread()
}

// Top is the line that opens an app's message.
func (m Message) Top() string {
	if card := m.card(); card.Exists() {
		return strings.TrimSpace(gjson.GetBytes(m.Blocks, "0.text").Str) + " " + card.Str
	}
	return gjson.GetBytes(m.Blocks, "0.elements.0.text").Str
}

// Body is its Markdown.
func (m Message) Body() string {
	if m.card().Exists() {
		var body strings.Builder
		for _, piece := range gjson.ParseBytes(m.Blocks).Array()[2:] {
			body.WriteString(piece.Get("text").Str)
		}
		return body.String()
	}
	return gjson.GetBytes(m.Blocks, `#(type=="markdown").text`).Str
}

// Plain is its plain sections.
func (m Message) Plain() string {
	if m.Pings() != "" {
		return "<@" + m.Pings() + ">" + m.pingLine().Get("1.text").Str
	}
	var lines []string
	for _, text := range gjson.GetBytes(m.Blocks, `#(type=="section")#.text.text`).Array() {
		lines = append(lines, text.Str)
	}
	return strings.Join(lines, "\n")
}

// Fields is the rows of its sections that have several values.
func (m Message) Fields() string { return gjson.GetBytes(m.Blocks, `#(fields)#.fields.#.text`).Raw }

// Buttons lists its buttons' labels.
func (m Message) Buttons() (labels []string) {
	for _, label := range gjson.GetBytes(m.Blocks, `#(type=="actions").elements.#.text.text`).Array() {
		labels = append(labels, label.Str)
	}
	return labels
}

// Footer is the small line that closes it.
func (m Message) Footer() string {
	small := gjson.GetBytes(m.Blocks, `#(type=="context")#`).Array()
	if len(small) < 2 || small[len(small)-1].Get("block_id").Str == "progress" {
		return ""
	}
	return small[len(small)-1].Get("elements.0.text").Str
}

// Progress is the small lines under its top line. In a stream those are the further cards, each after its status.
func (m Message) Progress() string {
	if !m.card().Exists() {
		return gjson.GetBytes(m.Blocks, `#(block_id=="progress").elements.0.text`).Str
	}
	var lines []string
	for _, card := range gjson.GetBytes(m.Blocks, `#(type=="task_card")#`).Array()[1:] {
		lines = append(lines, card.Get("status").Str+" "+card.Get("title").Str)
	}
	return strings.Join(lines, "\n")
}

// String is what it shows, less the footer.
func (m Message) String() string {
	if m.Blocks == nil {
		return m.Text
	}
	lines := slices.DeleteFunc([]string{m.Top(), m.Progress(), m.Body(), m.Plain()},
		func(s string) bool { return s == "" })
	return strings.Join(lines, "\n")
}

// Say posts a person's message at the top of a channel.
func (s *Slack) Say(user, channel, text string) Message {
	return s.Post(Message{User: user, Channel: channel, Text: text})
}

// Reply posts a person's message in the thread of another.
func (s *Slack) Reply(user string, to Message, text string) Message {
	return s.Post(Message{User: user, Channel: to.Channel, ThreadTS: to.Thread(), Text: text})
}

// Post adds any message, and tells the apps.
func (s *Slack) Post(m Message) Message {
	s.locked(func() {
		m = s.add(m)
		s.announce(m)
	})
	return m
}

// Slip adds a message whose events are lost for good.
func (s *Slack) Slip(m Message) Message {
	s.locked(func() { m = s.add(m) })
	return m
}

// Redeliver sends a message's events again.
func (s *Slack) Redeliver(m Message) { s.locked(func() { s.announce(m) }) }

// Workflow posts at the top of a channel as a workflow or a webhook does: with a bot's id and no user.
// The id is "B0" and the name in capitals, less its spaces.
func (s *Slack) Workflow(name, channel, text string) Message {
	id := "B0" + strings.ToUpper(strings.ReplaceAll(name, " ", ""))
	s.locked(func() { s.bots[id] = name })
	return s.Post(Message{Subtype: "bot_message", BotID: id, Username: name, Channel: channel, Text: text})
}

// Preview is the attachments of a message that has a link to m.
func (m Message) Preview() json.RawMessage {
	files, _ := json.Marshal(m.Files)
	const preview = `[{"is_msg_unfurl":true,"from_url":%q,"channel_id":%q,"ts":%q,"author_id":%q,"author_name":%q,` +
		`"text":%q,"files":%s,"footer":"Slack Conversation"}]`
	author := strings.ToLower(strings.TrimPrefix(m.User, "U0"))
	return fmt.Appendf(nil, preview, m.Link(), m.Channel, m.TS, m.User, author, m.Text, files)
}

// Unfurl adds a link preview to a message.
func (s *Slack) Unfurl(m Message) {
	s.locked(func() {
		before := *s.find(m.Channel, m.TS)
		now := before
		now.Attachments = json.RawMessage(`[{"title":"A page","text":"Its preview","from_url":"https://example.com"}]`)
		s.changed(now, before)
	})
}

// Edit is its author's change to a message. A mention in it is announced again, under the same ts.
func (s *Slack) Edit(m Message, text string) {
	s.locked(func() {
		stored := s.find(m.Channel, m.TS)
		before := *stored
		stored.Text = text
		// Slack dates an edit to the second.
		stored.Edited = fmt.Appendf(nil, `{"user":%q,"ts":"%d.000000"}`, cmp.Or(m.User, m.BotID), time.Now().Unix())
		s.changed(*stored, before)
		s.mentioned(*stored)
	})
}

// Delete removes a message, and tells the apps. A root that has replies leaves a tombstone.
func (s *Slack) Delete(m Message) {
	s.locked(func() {
		stored := s.find(m.Channel, m.TS)
		before := *stored
		if before.ReplyCount > 0 {
			*stored = Message{
				Type: "message", Subtype: "tombstone", User: "USLACKBOT", Text: "This message was deleted.",
				Channel: m.Channel, TS: m.TS, ThreadTS: m.TS, ReplyCount: before.ReplyCount, LatestReply: before.LatestReply,
			}
			s.changed(*stored, before)
			return
		}
		s.messages[m.Channel] = slices.DeleteFunc(s.messages[m.Channel], func(other *Message) bool { return other == stored })
		if root := s.find(m.Channel, before.ThreadTS); root != nil {
			root.ReplyCount--
		}
		s.broadcast(Message{
			Type: "message", Subtype: "message_deleted", Channel: m.Channel, TS: s.newTS(), DeletedTS: m.TS, Before: &before,
		})
	})
}

// PressStop is a person's click on an app's stop button.
func (a *App) PressStop(user string, in Message) {
	a.slack.locked(func() {
		a.haltStreams(in)
		a.emit(Message{
			Type: "agent_session_stopped", User: user, Channel: in.Channel, ThreadTS: in.Thread(), EventTS: a.slack.newTS(),
		})
	})
}

// Posts lists the app's messages in the thread of m, less its Pings, which depend on how long a turn happens to take.
func (a *App) Posts(in Message) []Message {
	return slices.DeleteFunc(a.all(in), func(m Message) bool { return m.Pings() != "" })
}

// Pings lists the app's lines that mention someone, in the thread of m.
func (a *App) Pings(in Message) []Message {
	return slices.DeleteFunc(a.all(in), func(m Message) bool { return m.Pings() == "" })
}

func (a *App) all(in Message) (all []Message) {
	a.slack.locked(func() {
		for _, m := range a.slack.messages[in.Channel] {
			if m.Thread() == in.Thread() && m.BotID == a.Bot {
				all = append(all, *m)
			}
		}
	})
	return all
}

// DMs lists what the app has posted in a person's DM.
func (a *App) DMs(user string) (all []Message) {
	a.slack.locked(func() {
		for _, m := range a.slack.messages[a.DM(user)] {
			if m.BotID == a.Bot {
				all = append(all, *m)
			}
		}
	})
	return all
}

// PrivateNotices lists what one person alone was shown, in place or in a DM.
func (s *Slack) PrivateNotices(user string) (all []Message) {
	s.locked(func() {
		all = slices.DeleteFunc(slices.Clone(s.notices), func(m Message) bool { return m.User != user })
	})
	return all
}

func (s *Slack) find(channel, ts string) *Message {
	byTS := func(m *Message, ts string) int { return strings.Compare(m.TS, ts) }
	if i, ok := slices.BinarySearchFunc(s.messages[channel], ts, byTS); ok {
		return s.messages[channel][i]
	}
	return nil
}

func (s *Slack) add(m Message) Message {
	m.Type = "message"
	m.TS = s.newTS()
	m.At = time.Now()
	if root := s.find(m.Channel, m.ThreadTS); root != nil {
		m.ParentUser = root.User
		root.ThreadTS = root.TS
		root.LatestReply = m.TS
		root.ReplyCount++
	}
	stored := m
	s.messages[m.Channel] = append(s.messages[m.Channel], &stored)
	return m
}

func isDM(channel string) bool { return strings.HasPrefix(channel, "D") }

func (a *App) isIn(channel string) bool {
	if slices.Contains(a.slack.groups, channel) {
		return true
	}
	return slices.Contains([]string{General, Help, Private}, channel) || strings.HasPrefix(channel, "D"+a.User[1:]+"X")
}

func (s *Slack) broadcast(m Message) {
	m.EventTS = m.TS
	m.ChannelType = "channel"
	if isDM(m.Channel) {
		m.ChannelType = "im"
	}
	for _, a := range s.apps {
		if a.isIn(m.Channel) && !a.OnlyMentions {
			a.emit(m)
		}
	}
}

func (s *Slack) announce(m Message) {
	s.broadcast(m)
	s.mentioned(m)
}

func (s *Slack) changed(now, before Message) {
	s.broadcast(Message{
		Type: "message", Subtype: "message_changed", Channel: now.Channel, TS: s.newTS(), Changed: &now, Before: &before,
	})
}

// mentioned sends the second copy of a mention, which has fewer fields.
func (s *Slack) mentioned(m Message) {
	m.Type = "app_mention"
	m.ParentUser = ""
	m.EventTS = m.TS
	for _, a := range s.apps {
		if !isDM(m.Channel) && strings.Contains(m.Text, a.Mention()) {
			a.emit(m)
		}
	}
}

// Escape does to text what Slack does to what a person types.
var Escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
