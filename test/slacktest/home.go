package slacktest

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Home is a published Home tab, as JSON. It is empty if there is none.
type Home string

// String has a line for each block: its first text, and the address of its button.
func (h Home) String() string {
	var lines []string
	for _, b := range gjson.Get(string(h), "blocks").Array() {
		line := b.Get("text.text").Str + b.Get("elements.0.text").Str + " " + b.Get("accessory.url").Str
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "\n")
}

// OpenTab is a person's visit to the app's tab "home" or "messages".
func (a *App) OpenTab(user, tab string) {
	a.slack.locked(func() {
		const event = `{"type":"app_home_opened","user":%q,"channel":%q,"tab":%q,"event_ts":%q}`
		a.emitJSON(fmt.Appendf(nil, event, user, a.DM(user), tab, a.slack.newTS()))
	})
}

// Home is what the app last published for a person.
func (a *App) Home(user string) (h Home) {
	a.slack.locked(func() { h = a.homes[user] })
	return h
}

func publishView(s *Slack, c Call) (string, string) {
	view := gjson.GetBytes(c.body, "view")
	var t tally
	for _, block := range view.Get("blocks").Array() {
		t.block(block)
	}
	switch {
	case c.app.NoHome:
		return "", "not_enabled"
	case t.invalid || t.loud || t.blocks > 100 || view.Get("type").Str != "home":
		s.violate("an invalid Home tab: %s", view.Raw)
		return "", "invalid_arguments"
	}
	c.app.homes[gjson.GetBytes(c.body, "user_id").Str] = Home(view.Raw)
	return `"view":{"id":"V1"}`, ""
}

// Shortcut chooses the app's shortcut in a message's menu, which any message has. The payload follows Bolt's
// MessageShortcut. The result is an open form, or a private notice.
func (a *App) Shortcut(user string, m Message) {
	s := a.slack
	channel := m.Channel
	m.Channel = ""
	whole, _ := json.Marshal(m)
	team := Team
	if user == Outsider {
		team = "T0ELSEWHERE"
	}
	where := fmt.Sprintf(`"team":{"id":%q},"enterprise":null`, team)
	if a.OrgWide {
		where = fmt.Sprintf(`"team":null,"enterprise":{"id":%q},"is_enterprise_install":true`, Org)
	}
	var payload []byte
	s.locked(func() {
		trigger := s.newID("trigger-")
		s.triggers[trigger] = Message{User: user, At: time.Now()}
		delete(s.forms, user)
		const shortcut = `{"type":"message_action","callback_id":"ask_agent",%s,"user":{"id":%q},"channel":{"id":%q},` +
			`"trigger_id":%q,"response_url":%q,"message_ts":%q,"message":%s}`
		payload = fmt.Appendf(nil, shortcut, where, user, channel, trigger, s.responseURL(user), m.TS, whole)
	})
	a.interact("interactive", payload, url.Values{"payload": {string(payload)}})
}

// Intro is the text that opens a form.
func (f Form) Intro() string { return gjson.Get(string(f), "blocks.0.text.text").Str }

// Asks reports whether a form has anything to fill in.
func (f Form) Asks() bool { return gjson.Get(string(f), `blocks.#(type=="input")`).Exists() }
