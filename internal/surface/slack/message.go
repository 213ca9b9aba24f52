package slack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/panics"
	"parley/internal/surface"
)

// message is an event, or an entry of a history.
type message struct {
	Type        string `json:"type"`
	Subtype     string `json:"subtype"`
	Channel     string `json:"channel"`
	ChannelType string `json:"channel_type"`
	TS          string `json:"ts"`
	EventTS     string `json:"event_ts"`
	ThreadTS    string `json:"thread_ts"`
	DeletedTS   string `json:"deleted_ts"`

	User       string `json:"user"`
	BotID      string `json:"bot_id"`
	Username   string `json:"username"`
	BotProfile struct {
		Name string `json:"name"`
	} `json:"bot_profile"`
	ParentUser string `json:"parent_user_id"`

	Text        string          `json:"text"`
	Blocks      json.RawMessage `json:"blocks"`
	Attachments []attachment    `json:"attachments"`
	Files       []file          `json:"files"`
	Reactions   []struct {
		Name  string `json:"name"`
		Count int    `json:"count"`
	} `json:"reactions"`

	ReplyCount  int    `json:"reply_count"`
	LatestReply string `json:"latest_reply"`
	Metadata    struct {
		Type    string `json:"event_type"`
		Payload struct {
			Key string `json:"key"`
		} `json:"event_payload"`
	} `json:"metadata"`

	Edited  *message `json:"edited"`
	Root    *message `json:"root"`
	Changed *message `json:"message"`
	Before  *message `json:"previous_message"`
}

var (
	timestamp = regexp.MustCompile(`^\d{1,11}\.\d{6}$`)
	slackID   = regexp.MustCompile(`^[\w-]{1,64}$`)
)

func timeOf(ts string) time.Time {
	micros, _ := strconv.ParseInt(strings.Replace(ts, ".", "", 1), 10, 64)
	return time.UnixMicro(micros)
}

func stamp(t time.Time) string {
	micros := max(t.UnixMicro(), 0)
	return fmt.Sprintf("%d.%06d", micros/1e6, micros%1e6)
}

func isSlackItself(user string) bool { return user == "USLACK" || user == "USLACKBOT" }

func (me identity) wrote(m *message) bool {
	return m != nil && (m.User == me.user || m.User == "" && m.BotID != "" && m.BotID == me.bot)
}

// inbound decodes a message. It is known by its channel and its ts, whichever event brings it.
func (me identity) inbound(m *message) (in chat.Inbound, err error) {
	// A catch-up skips the one message, as it does one that is malformed.
	err = panics.Catch(func() (err error) {
		in, err = me.decode(m)
		return err
	})
	return in, err
}

func (me identity) decode(m *message) (chat.Inbound, error) {
	ts := cmp.Or(m.TS, m.EventTS)
	// An edit or a deletion belongs to the thread of the message that it is about.
	about := cmp.Or(m.Changed, m.Before, m)
	post := cmp.Or(m.DeletedTS, about.TS, ts)
	thread := cmp.Or(about.ThreadTS, m.DeletedTS, about.TS)
	usable := timestamp.MatchString(ts) && timestamp.MatchString(post) && timestamp.MatchString(thread)
	if !usable || !slackID.MatchString(m.Channel) {
		return chat.Inbound{}, fmt.Errorf("a %s event has no usable channel or ts", m.Type)
	}
	in := chat.Inbound{
		Address: chat.Address{Thread: chat.Thread{Surface: Name, Workspace: me.team, Channel: m.Channel, ID: thread}},
		ID:      chat.MessageID(ts),
		Kind:    kind(m),
		Sender:  me.sender(about),
		SentAt:  timeOf(ts),
		Direct:  m.ChannelType == "im",
	}
	switch in.Kind {
	case chat.Post:
		me.fill(&in, m)
	case chat.Edited:
		in.Of = chat.MessageID(post)
		in.PostedAt = timeOf(post)
		// Both events of an edit get the same ID. Slack dates an edit only to the second, so the text tells two apart.
		in.ID = in.Of + chat.MessageID("/edit/"+surface.Digest(about.Edited.TS+about.Text))
		if editedAt := timeOf(about.Edited.TS); editedAt.After(in.SentAt) {
			in.SentAt = editedAt
		}
		me.fill(&in, about)
	case chat.Deletion:
		in.Of = chat.MessageID(post)
		in.ID = in.Of + "/deletion"
		// A tombstone is Slack's own message.
		in.Sender = me.sender(cmp.Or(m.Before, about))
	case chat.Stop:
		in.ID += "/stop"
	case chat.Change:
		if m.Type == "app_mention" {
			// It has the ts of the post, and must not stand in for it.
			in.ID += "/change"
		}
	case chat.System:
	}
	return in, nil
}

// fill adds what a post says.
func (me identity) fill(in *chat.Inbound, m *message) {
	in.Root = in.Thread.ID == m.TS
	in.RootAuthor = chat.PersonID(m.ParentUser)
	if m.Root != nil {
		in.RootAuthor = me.sender(m.Root).ID
	}
	unwrap(m)
	var r reading
	in.Text = r.message(m)
	in.Files = r.files
	in.Omitted = r.omitted
	in.Mentions = r.mentions
	in.Leading = len(in.Mentions) > 0 && strings.HasPrefix(strings.TrimLeft(in.Text, " \n*_~"), in.Mentions[0].Mention())
}

// postSubtypes are those of what a person or an app wrote. Any other is a notice by Slack.
var postSubtypes = []string{"", "file_share", "thread_broadcast", "me_message", "bot_message"}

func kind(m *message) chat.Kind {
	switch {
	case m.Type == "agent_session_stopped":
		return chat.Stop
	case m.Subtype == "message_deleted", isTombstone(m.Changed) && !isTombstone(m.Before):
		return chat.Deletion
	case m.Subtype == "message_changed" && isEdit(m.Changed, m.Before), m.Type == "app_mention" && isEdit(m, nil):
		return chat.Edited
	case strings.HasPrefix(m.Subtype, "message_"), m.Type == "app_mention" && m.Edited != nil:
		return chat.Change
	case slices.Contains(postSubtypes, m.Subtype):
		return chat.Post
	default:
		return chat.System
	}
}

// isTombstone reports whether m is what Slack leaves of a deleted root that has replies.
func isTombstone(m *message) bool { return m != nil && m.Subtype == "tombstone" }

// isEdit reports whether a person changed their post. A preview or a reply keeps the mark of an earlier edit.
// An app's updates are no edits, since a live answer has one a second.
func isEdit(now, before *message) bool {
	if now == nil || now.Edited == nil || now.BotID != "" || !slices.Contains(postSubtypes, now.Subtype) {
		return false
	}
	if now.Edited.User != now.User || !timestamp.MatchString(now.Edited.TS) {
		return false
	}
	return before == nil || before.Edited == nil || before.Edited.TS != now.Edited.TS || before.Text != now.Text
}

// sender counts a person's post through an app as a bot's, since an AI that acts for them looks the same.
func (me identity) sender(m *message) chat.Person {
	p := chat.Person{ID: chat.PersonID(cmp.Or(m.User, m.BotID))}
	if me.wrote(m) {
		p.ID = chat.PersonID(me.user)
	}
	p.Bot = me.wrote(m) || m.BotID != "" || !slackID.MatchString(m.User) || isSlackItself(m.User)
	if p.Bot {
		// An app can give each post any username, so its own name comes first.
		p.Name = cmp.Or(m.BotProfile.Name, m.Username)
	}
	return p
}
