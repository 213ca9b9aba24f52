package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Slash is a person's slash command. The reply comes as a private notice.
func (a *App) Slash(user, command, text string) {
	fields := url.Values{"command": {command}, "text": {text}, "user_id": {user}, "channel_id": {General}}
	fields.Set("team_id", Team)
	if user == Outsider {
		// An outsider has the command only if their own workspace has installed the app too.
		fields.Set("team_id", "T0ELSEWHERE")
	}
	a.slack.locked(func() { fields.Set("response_url", a.slack.responseURL(user)) })
	flat := map[string]string{}
	for name := range fields {
		flat[name] = fields.Get(name)
	}
	payload, _ := json.Marshal(flat)
	a.interact("slash_commands", payload, fields)
}

// Click presses a message's button. The result is an open form, or a private notice.
func (a *App) Click(user string, m Message, label string) {
	s := a.slack
	button := gjson.GetBytes(m.Blocks, fmt.Sprintf(`#(type=="actions").elements.#(text.text==%q)`, label))
	var payload []byte
	s.locked(func() {
		if !button.Exists() {
			s.violate("%q has no button %q", m, label)
		}
		trigger := s.newID("trigger-")
		s.triggers[trigger] = Message{User: user, At: time.Now()}
		delete(s.forms, user)
		const click = `{"type":"block_actions","user":{"id":%q},"trigger_id":%q,"response_url":%q,` +
			`"container":{"channel_id":%q,"message_ts":%q%s},"actions":[%s]}`
		thread := ""
		if m.ThreadTS != "" {
			thread = fmt.Sprintf(`,"thread_ts":%q`, m.ThreadTS)
		}
		payload = fmt.Appendf(nil, click, user, trigger, s.responseURL(user), m.Channel, m.TS, thread, button.Raw)
	})
	a.interact("interactive", payload, url.Values{"payload": {string(payload)}})
}

// Form is an open modal, as JSON. It is empty if there is none.
type Form string

// Form is what a person has open.
func (s *Slack) Form(user string) (f Form) {
	s.locked(func() { f = s.forms[user] })
	return f
}

// Fill submits a form with its first field set.
// It returns the problem under a field, or the text that the form then shows.
func (a *App) Fill(user string, f Form, value string) string {
	first := gjson.Get(string(f), `blocks.#(type=="input").block_id`).Str
	problems, said := a.Submit(user, f, map[string]string{first: value})
	return strings.Join(slices.Collect(maps.Values(problems)), "") + said
}

// Submit sends a form with some fields changed, and the others as they opened. Commas part several choices.
func (a *App) Submit(user string, f Form, changed map[string]string) (problems map[string]string, said string) {
	var values []string
	for _, block := range gjson.Get(string(f), `blocks.#(type=="input")#`).Array() {
		name := block.Get("block_id").Str
		value, set := changed[name]
		values = append(values, fmt.Sprintf(`%q:{%[1]q:%s}`, name, entry(block.Get("element"), value, set)))
	}
	const submission = `{"type":"view_submission","user":{"id":%q},"view":{"private_metadata":%q,"state":{"values":{%s}}}}`
	payload := fmt.Appendf(nil, submission, user, gjson.Get(string(f), "private_metadata").Str, strings.Join(values, ","))
	ack := gjson.Parse(a.interact("interactive", payload, url.Values{"payload": {string(payload)}}))
	_ = json.Unmarshal([]byte(ack.Get("errors").Raw), &problems) // there may be none
	return problems, ack.Get("view.blocks.0.text.text").Str
}

// entry is an element's state as Slack reports it.
func entry(element gjson.Result, value string, set bool) string {
	quoted := string(gjson.AppendJSONString(nil, value))
	var options []string
	for choice := range strings.SplitSeq(value, ",") {
		options = append(options, element.Get(fmt.Sprintf(`options.#(value==%q)`, choice)).Raw)
	}
	key, opened, entered := "value", "initial_value", quoted
	switch element.Get("type").Str {
	case "static_select":
		key, opened, entered = "selected_option", "initial_option", options[0]
	case "multi_static_select", "checkboxes":
		key, opened, entered = "selected_options", "initial_options", "["+strings.Join(options, ",")+"]"
	case "datepicker":
		key, opened = "selected_date", "initial_date"
	case "datetimepicker":
		key, opened, entered = "selected_date_time", "initial_date_time", value
	}
	if !set {
		entered = element.Get(opened).Raw
	} else if value == "" {
		entered = ""
	}
	return fmt.Sprintf(`{"type":%s,%q:%s}`, element.Get("type").Raw, key, cmp.Or(entered, "null"))
}

// interact delivers once, since Slack retries none of these, and returns the acknowledgement's payload.
func (a *App) interact(kind string, payload []byte, form url.Values) string {
	var wait func() (string, bool)
	a.slack.locked(func() {
		webhook := a.webhook
		if webhook == nil {
			wait = a.envelope(kind, payload, 0)
			return
		}
		req := a.Sign([]byte(form.Encode()), time.Now())
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		wait = func() (string, bool) {
			status, body := webhook(req)
			return string(body), status == http.StatusOK
		}
	})
	ack, ok := wait()
	if !ok {
		a.slack.locked(func() { a.slack.violate("%s was not acknowledged in time", kind) })
	}
	return ack
}

func (s *Slack) responseURL(user string) string {
	id := s.newID("reply-token-")
	s.replies[id] = Message{User: user, At: time.Now()}
	return s.url("/respond/" + id)
}

func (s *Slack) serveResponse(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	reply := gjson.ParseBytes(body)
	s.locked(func() {
		to, ok := s.replies[r.PathValue("id")]
		if !ok || time.Since(to.At) > 30*time.Minute {
			http.NotFound(w, r)
			return
		}
		args := url.Values{"text": {reply.Get("text").Str}, "blocks": {reply.Get("blocks").Raw}}
		c := Call{Method: "response_url", Args: args, At: time.Now(), app: &App{}}
		s.calls = append(s.calls, c)
		if s.fault != nil && s.fault(c).Status != 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if reply.Get("response_type").Str == "in_channel" || reply.Get("replace_original").Raw != "false" {
			s.violate("a reply is public, or replaces the message that was clicked")
		}
		m, _ := s.content(c)
		m.User = to.User
		s.notices = append(s.notices, m)
	})
}

func openView(s *Slack, c Call) (string, string) {
	id := gjson.GetBytes(c.body, "trigger_id").Str
	view := gjson.GetBytes(c.body, "view")
	trigger, ok := s.triggers[id]
	delete(s.triggers, id)
	var t tally
	for _, block := range view.Get("blocks").Array() {
		t.block(block)
	}
	t.require(t.blocks <= 100)
	t.require(len(view.Get("private_metadata").Str) <= 3000 && len(view.Get("title.text").Str) <= 24)
	if view.Get(`blocks.#(type=="input")`).Exists() {
		t.require(view.Get("submit").Exists())
	}
	switch {
	case !ok || c.At.Sub(trigger.At) > ackFor:
		return "", "expired_trigger_id"
	case t.invalid:
		s.violate("an invalid form: %s", view.Raw)
		return "", "invalid_arguments"
	}
	s.forms[trigger.User] = Form(view.Raw)
	return `"view":{"id":"V1"}`, ""
}
