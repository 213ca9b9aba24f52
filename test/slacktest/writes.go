package slacktest

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

func postMessage(s *Slack, c Call) (string, string) {
	m, code := s.content(c)
	if code != "" {
		return "", code
	}
	if c.Args.Get("unfurl_links") != "false" || c.Args.Get("unfurl_media") != "false" {
		s.violate("a post may unfurl links: %.80s", m)
	}
	if metadata := c.Args.Get("metadata"); metadata != "" {
		m.Metadata = json.RawMessage(metadata)
	}
	m = s.add(s.unthreaded(m))
	for person := range people {
		if m.Channel == c.app.DM(person) && m.ThreadTS == "" {
			private := m
			private.User = person
			s.notices = append(s.notices, private)
		}
	}
	if !c.app.statuses[m.ThreadTS].session {
		delete(c.app.statuses, m.ThreadTS)
	}
	s.shown(m)
	s.announce(m)
	return withMessage(m), ""
}

// unthreaded moves a reply whose root is gone to the top of its channel. Only the response's message shows that Slack
// has done so: https://github.com/slack-go/slack/issues/1571.
func (s *Slack) unthreaded(m Message) Message {
	if s.find(m.Channel, m.ThreadTS) == nil {
		m.ThreadTS = ""
	}
	return m
}

func withMessage(m Message) string {
	channel := m.Channel
	m.Channel = ""
	whole, _ := json.Marshal(m)
	return fmt.Sprintf(`"channel":%q,"ts":%q,"message":%s`, channel, m.TS, whole)
}

func deleteMessage(s *Slack, c Call) (string, string) {
	m := s.find(c.Args.Get("channel"), c.Args.Get("ts"))
	switch {
	case m == nil:
		return "", "message_not_found"
	case m.BotID != c.app.Bot:
		return "", s.wrong(c, "cant_delete_message")
	}
	s.messages[m.Channel] = slices.DeleteFunc(s.messages[m.Channel], func(other *Message) bool { return other == m })
	return fmt.Sprintf(`"channel":%q,"ts":%q`, m.Channel, m.TS), ""
}

// TopPosts lists the app's messages at the top of a channel.
func (a *App) TopPosts(channel string) (all []Message) {
	a.slack.locked(func() {
		for _, m := range a.slack.messages[channel] {
			if m.Thread() == m.TS && m.BotID == a.Bot {
				all = append(all, *m)
			}
		}
	})
	return all
}

func update(s *Slack, c Call) (string, string) {
	next, code := s.content(c)
	m := s.find(next.Channel, c.Args.Get("ts"))
	switch {
	case code != "":
		return "", code
	case m == nil:
		return "", "message_not_found"
	case m.BotID != c.app.Bot:
		return "", "cant_update_message"
	case m.Streaming():
		return "", "streaming_state_conflict"
	}
	m.Earlier = append(m.Earlier, *m)
	m.Text = next.Text
	m.Blocks = next.Blocks
	m.At = c.At
	s.shown(*m)
	s.changed(*m, m.Earlier[len(m.Earlier)-1])
	return fmt.Sprintf(`"channel":%q,"ts":%q`, m.Channel, m.TS), ""
}

func (s *Slack) shown(m Message) {
	if s.watch != nil {
		s.watch(m)
	}
}

func postEphemeral(s *Slack, c Call) (string, string) {
	m, code := s.content(c)
	m.User = c.Args.Get("user")
	if m.User == Outsider {
		code = "user_not_in_channel"
	}
	// In a thread with no replies it is accepted and never shown.
	if root := s.find(m.Channel, m.ThreadTS); code == "" && (root == nil || root.ReplyCount > 0) {
		s.notices = append(s.notices, m)
	}
	return fmt.Sprintf(`"message_ts":%q`, s.newTS()), code
}

// threadStatus is a thread's status. A reply clears it, unless it is a session's.
type threadStatus struct {
	text    string
	expires time.Time
	session bool
}

// Status is the status that the app shows in the thread of m.
func (a *App) Status(in Message) (text string) {
	a.slack.locked(func() {
		if c := a.statuses[in.Thread()]; time.Now().Before(c.expires) {
			text = c.text
		}
	})
	return text
}

func setStatus(s *Slack, c Call) (string, string) {
	return "", s.setThreadStatus(c, threadStatus{text: c.Args.Get("status"), expires: c.At.Add(2 * time.Minute)})
}

func setSession(s *Slack, c Call) (string, string) {
	switch status := c.Args.Get("status"); status {
	case "processing":
		return "", s.setThreadStatus(c, threadStatus{text: status, expires: c.At.Add(time.Hour), session: true})
	case "active", "suspended", "closed":
		return "", s.setThreadStatus(c, threadStatus{})
	default:
		return "", "invalid_status"
	}
}

func (s *Slack) setThreadStatus(c Call, to threadStatus) (code string) {
	thread := c.Args.Get("thread_ts")
	if s.find(c.Args.Get("channel_id"), thread) == nil {
		return "invalid_thread_ts"
	}
	c.app.statuses[thread] = to
	return ""
}
