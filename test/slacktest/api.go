package slacktest

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Call is a request to the Web API.
type Call struct {
	Method string
	Args   url.Values
	At     time.Time
	// Limited is set when it ran into a rate limit.
	Limited bool

	app  *App
	host string
	// body is that of a call in JSON.
	body []byte
}

// Fault is what happens to a call instead of the usual. The zero value is none.
type Fault struct {
	// Status is an HTTP status. A 429 comes with a Retry-After of 2 s.
	Status int
	// Code is one of Slack's errors.
	Code string
	// Lost carries the call out and then drops the connection.
	Lost bool
}

// Inject has f choose each call's fault from now on. It must not call the workspace.
func (s *Slack) Inject(f func(Call) Fault) { s.locked(func() { s.fault = f }) }

// FailFor gives every call a fault for a while.
func (s *Slack) FailFor(d time.Duration, fault Fault) {
	until := time.Now().Add(d)
	s.Inject(func(c Call) Fault {
		if c.At.Before(until) {
			return fault
		}
		return Fault{}
	})
}

// FailOnce gives the next call to a method a fault.
func (s *Slack) FailOnce(method string, fault Fault) {
	s.Inject(func(c Call) (next Fault) {
		if c.Method == method {
			next, fault = fault, Fault{}
		}
		return next
	})
}

// Slow delays the app's calls to one method.
func (a *App) Slow(method string, by time.Duration) {
	a.slack.locked(func() { a.slow = map[string]time.Duration{method: by} })
}

// method is one of the Web API's. It returns the members of a success, or an error's code.
type method struct {
	perMinute int
	args      string
	serve     func(*Slack, Call) (fields, code string)
}

const drawing, streaming = "channel text blocks ", "channel chunks markdown_text "

var methods = map[string]method{
	"auth.test":                    {600, "", authTest},
	"apps.connections.open":        {50, "", openConnection},
	"bots.info":                    {50, "bot team_id", botsInfo},
	"users.info":                   {100, "user include_locale", usersInfo},
	"users.list":                   {20, "limit cursor team_id include_locale", usersList},
	"users.conversations":          {50, "types limit cursor exclude_archived team_id", usersConversations},
	"conversations.info":           {50, "channel include_locale include_num_members", conversationsInfo},
	"conversations.open":           {50, "users return_im", conversationsOpen},
	"conversations.history":        {50, "channel cursor limit oldest latest inclusive include_all_metadata", history},
	"usergroups.list":              {20, "team_id", usergroupsList},
	"conversations.members":        {100, "channel cursor limit", conversationsMembers},
	"conversations.replies":        {50, "channel ts cursor limit oldest inclusive include_all_metadata", replies},
	"chat.postMessage":             {0, drawing + "thread_ts metadata unfurl_links unfurl_media", postMessage},
	"chat.update":                  {50, drawing + "ts", update},
	"chat.delete":                  {50, "channel ts", deleteMessage},
	"chat.startStream":             {20, streaming + "thread_ts recipient_user_id recipient_team_id", startStream},
	"chat.appendStream":            {100, streaming + "ts", continueStream},
	"chat.stopStream":              {20, streaming + "ts metadata", continueStream},
	"chat.postEphemeral":           {100, drawing + "user thread_ts", postEphemeral},
	"views.publish":                {100, "", publishView},
	"auth.teams.list":              {20, "limit cursor", listTeams},
	"views.open":                   {100, "", openView},
	"files.info":                   {100, "file count page", filesInfo},
	"files.getUploadURLExternal":   {100, "filename length", beginUpload},
	"files.completeUploadExternal": {100, "files channel_id thread_ts initial_comment", completeUpload},
	"assistant.threads.setStatus":  {600, "channel_id thread_ts status", setStatus},
	"agents.sessions.setStatus":    {50, "channel_id thread_ts status", setSession},
}

func (s *Slack) serveAPI(w http.ResponseWriter, r *http.Request) {
	if r.ParseForm() != nil {
		return
	}
	c := Call{Method: r.PathValue("method"), Args: r.Form, At: time.Now(), host: r.Host}
	c.body, _ = io.ReadAll(r.Body)
	token := cmp.Or(r.Form.Get("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	c.Args.Del("token")

	var fault Fault
	var fields string
	var delay time.Duration
	wait := 2 * time.Second
	s.locked(func() {
		defer func() { s.calls = append(s.calls, c) }()
		if s.fault != nil {
			fault = s.fault(c)
		}
		if fault.Status != 0 || fault.Code != "" {
			return
		}
		if fault.Code = s.admit(&c, token); fault.Code != "" {
			return
		}
		if wait = c.app.spend(c); wait > 0 {
			fault.Status = http.StatusTooManyRequests
			c.Limited = true
			return
		}
		delay = c.app.slow[c.Method]
		fields, fault.Code = methods[c.Method].serve(s, c)
	})

	time.Sleep(delay)
	w.Header().Set("Content-Type", "application/json")
	switch {
	case fault.Lost:
		panic(http.ErrAbortHandler)
	case fault.Status != 0:
		w.Header().Set("Retry-After", strconv.Itoa(int((wait+time.Second-1)/time.Second)))
		w.WriteHeader(fault.Status)
	case fault.Code != "":
		fmt.Fprintf(w, `{"ok":false,"error":%q}`, fault.Code)
	default:
		w.Header().Set("X-OAuth-Scopes", c.app.Scopes)
		fmt.Fprintf(w, `{%s}`, strings.TrimSuffix(`"ok":true,`+fields, ","))
	}
}

func (s *Slack) admit(c *Call, token string) (code string) {
	m, ok := methods[c.Method]
	if !ok {
		s.violate("%s is not a method", c.Method)
		return "unknown_method"
	}
	for name := range c.Args {
		if !slices.Contains(strings.Fields(m.args), name) {
			s.violate("%s was given %s", c.Method, name)
		}
	}
	i := slices.IndexFunc(s.apps, func(a *App) bool { return token == a.BotToken || token == a.AppToken })
	if i < 0 {
		return "invalid_auth"
	}
	c.app = s.apps[i]
	if (token == c.app.AppToken) != (c.Method == "apps.connections.open") {
		return "not_allowed_token_type"
	}
	if channel := cmp.Or(c.Args.Get("channel"), c.Args.Get("channel_id")); channel != "" && !c.app.isIn(channel) {
		return "channel_not_found"
	}
	return s.checkTeam(*c)
}

// spend counts a call against its limit, or says how long until there is room.
func (a *App) spend(c Call) time.Duration {
	key, most, window := c.Method, methods[c.Method].perMinute, time.Minute
	if most == 0 {
		// Posts are limited to one a second in each channel, with short bursts.
		key, most, window = c.Args.Get("channel"), 5, 5*time.Second
	}
	if a.slack.unlimited {
		return 0
	}
	a.used[key] = slices.DeleteFunc(a.used[key], func(at time.Time) bool { return c.At.Sub(at) >= window })
	if len(a.used[key]) >= most {
		return a.used[key][0].Add(window).Sub(c.At)
	}
	a.used[key] = append(a.used[key], c.At)
	return 0
}
