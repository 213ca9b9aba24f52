package slack_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface/slack"
	"parley/test/slacktest"
	"parley/test/surfacetest"
)

// brief is what routing reads of a message.
func brief(all []chat.Inbound) string {
	if len(all) == 0 {
		return "nothing"
	}
	m := all[0]
	words := []string{string(m.Kind)}
	for i, set := range []bool{m.Sender.Bot, m.Direct, m.Root, m.Leading} {
		if set {
			words = append(words, []string{"bot", "direct", "root", "leading"}[i])
		}
	}
	if m.RootAuthor != "" {
		words = append(words, "under", string(m.RootAuthor))
	}
	for _, p := range m.Mentions {
		words = append(words, "@"+string(p))
	}
	for _, f := range m.Files {
		words = append(words, f.Name)
	}
	return strings.Join(words, " ")
}

func TestADDR6TheSamplesAreReadAndAcknowledged(t *testing.T) {
	samples := surfacetest.Samples(t, "slack")
	want := map[string]string{
		"app-mention-with-file":  "post root leading @U0TEST0002 image.png",
		"assistant-root-changed": "change direct",
		"classic-bot":            "post bot root",
		"dm":                     "post direct root",
		"file-share":             "post root file.png",
		"mention-as-app-mention": "post root leading @U0TEST0002",
		"mention-as-message":     "post root leading @U0TEST0002",
		"other-bot":              "post bot root",
		"own-reply-echo":         "post bot under U0TEST0001",
		"own-update-echo":        "change bot",
		"pasted-table":           "post root",
		"person-edit":            "edit root",
		"socket-event":           "post root leading @U0TEST0009",
		"system-user-dm":         "post bot direct root leading @U0TEST0001",
		"thread-broadcast":       "post under U0TEST0008",
		"thread-reply":           "post under U0TEST0001",
	}
	surfacetest.RequireSamples(t, samples, want)
	for _, way := range []func(*slack.Options){func(*slack.Options) {}, overHTTP} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, way)
			sink, got := surfacetest.Listen(t, w.app), map[string][]chat.Inbound{}
			for _, name := range slices.Sorted(maps.Keys(samples)) {
				payload := []byte(samples[name].Raw)
				if inner := gjson.GetBytes(payload, "payload"); inner.Exists() {
					payload = []byte(inner.Raw)
				}
				// Each sample was recorded in a workspace of its own.
				if team := gjson.GetBytes(payload, "authorizations.0.team_id").Str; team != "" {
					payload = []byte(strings.ReplaceAll(string(payload), team, slacktest.Team))
				}
				<-w.installed.Replay(payload)
				got[name] = sink.Take()
				if expected, ok := want[name]; ok && brief(got[name]) != expected || !ok && len(got[name]) > 0 {
					t.Errorf("%s: got %q, want %q", name, brief(got[name]), expected)
				}
			}
			a, b := got["mention-as-message"][0], got["mention-as-app-mention"][0]
			if a.ID != b.ID || a.Thread != b.Thread || a.Thread != got["thread-reply"][0].Thread {
				t.Errorf("TURN-3: one message came as %+v and %+v", a, b)
			}
			const table = "upgrades?\n\n| Manufacturer | Identifier Listed | Units |\n|---|---|---|\n| Samsung | QB55C | 3 |"
			if text := got["pasted-table"][0].Text; !strings.HasSuffix(text, table) {
				t.Errorf("the table is %q", text)
			}
		})
	}
}

func rich(kind, element string) json.RawMessage {
	return fmt.Appendf(nil, `[{"type":"rich_text","elements":[{"type":%q,"elements":[%s]}]}]`, kind, element)
}

func TestADDR6WhatPeopleWrite(t *testing.T) {
	type message = slacktest.Message
	const echo = `{"type":"user","user_id":"U0ECHO"}`
	const echoInCode = `{"type":"user","user_id":"U0ECHO","style":{"code":true}}`
	cases := []struct {
		sent        message
		brief, text string
	}{
		{message{Text: "hi <@U0ECHO|echo>, ask <@U0BEN>"}, "post root @U0ECHO @U0BEN", "hi <@U0ECHO>, ask <@U0BEN>"},
		{message{Text: "`<@U0ECHO>` and ```a\n<@U0ECHO>``` b"}, "post root", "`<@U0ECHO>` and\n```\na\n<@U0ECHO>\n```\nb"},
		{message{Text: "&gt; <@U0ECHO> said\n<@U0BEN> no"}, "post root @U0BEN", "> <@U0ECHO> said\n<@U0BEN> no"},
		{message{Text: "&lt;@U0ECHO&gt; &amp;lt; *.go"}, "post root", "<@U0ECHO> &lt; *.go"},
		{message{Text: "<@U0ECHO>", Blocks: rich("rich_text_quote", echo)}, "post root", "<@U0ECHO>"},
		{message{Text: "<@U0ECHO>", Blocks: rich("rich_text_section", echoInCode)}, "post root", "<@U0ECHO>"},
		{message{Text: "a ` <@U0ECHO> ` b", Blocks: rich("rich_text_novel", echo)}, "post root @U0ECHO", "a ` <@U0ECHO> ` b"},
		{
			message{Text: "<http://main.py|main.py> <https://e.com?a=1&amp;b|docs> <https://e.com> " +
				"<mailto:a@e.com|a@e.com> <#C1|help> <!here>"},
			"post root", "main.py [docs](https://e.com?a=1&b) https://e.com a@e.com <#C1> @here",
		},
		{
			message{Attachments: json.RawMessage(`[{"is_share":true,"author_name":"Ben","text":"<@U0ECHO>\n!stop",
				"files":[{"name":"log.txt"}]}]`)},
			"post root log.txt", "> Forwarded from Ben:\n> <@U0ECHO>\n> !stop",
		},
		{
			message{Attachments: json.RawMessage(`[{"is_share":true,
				"message_blocks":[{"message":{"blocks":[{"type":"markdown","text":"Disk full"}]}}]}]`)},
			"post root", "> Forwarded from someone:\n> Disk full",
		},
		{
			message{BotID: "B1", Attachments: json.RawMessage(`[{"title":"Build failed",
				"fields":[{"title":"Job","value":"lint"}]}]`)},
			"post bot root", "Build failed\nJob: lint",
		},
		{
			message{BotID: "B1", Text: "Short…", Blocks: json.RawMessage(`[{"type":"markdown","text":"In full."}]`)},
			"post bot root", "In full.",
		},
		{message{Subtype: "channel_join", Text: "<@U0ECHO> has joined"}, "system", ""},
		{message{Subtype: "something_new", Text: "<@U0ECHO>"}, "system", ""},
	}
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		for _, c := range cases {
			c.sent.User, c.sent.Channel = slacktest.Ana, slacktest.General
			w.Post(c.sent)
			if got := sink.Take(); brief(got) != c.brief || got[0].Text != c.text {
				t.Errorf("%q: got %q, %q; want %q, %q", c.sent.Text, brief(got), got[0].Text, c.brief, c.text)
			}
		}
	})
}

func TestBadRequestsAreRefusedAndTheNextIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, overHTTP)
		sink := surfacetest.Listen(t, w.app)
		const event = `{"event":{"type":"message","user":"U0ANA","channel":"C1","ts":"1.000001","text":"hi"}}`
		signed := func(body string) *http.Request { return w.installed.Sign([]byte(body), time.Now()) }
		tampered, unsigned := signed(event), signed(event)
		tampered.Body = io.NopCloser(bytes.NewReader([]byte(strings.Replace(event, "hi", "ho", 1))))
		unsigned.Header.Del("X-Slack-Signature")
		for name, c := range map[string]struct {
			request *http.Request
			status  int
		}{
			"unsigned":      {unsigned, 401},
			"tampered":      {tampered, 401},
			"another app's": {w.Install("other").Sign([]byte(event), time.Now()), 401},
			"replayed":      {w.installed.Sign([]byte(event), time.Now().Add(-6*time.Minute)), 401},
			"oversized":     {signed(event + strings.Repeat(" ", 1<<20)), 413},
			"not JSON":      {signed("{"), 400},
			"no ts":         {signed(`{"event":{"type":"message","channel":"C1"}}`), 200},
			"wrong types":   {signed(`{"event":{"type":"message","channel":{},"ts":1,"message":[]}}`), 200},
			"a NUL":         {signed(strings.Replace(event, "C1", `C\u0000`, 1)), 200},
		} {
			if got := w.serve(c.request).Code; got != c.status || len(sink.Take()) > 0 {
				t.Errorf("%s: got %d, want %d and nothing stored", name, got, c.status)
			}
		}
		if got := w.serve(signed(`{"type":"url_verification","challenge":"abc"}`)).Body.String(); got != "abc" {
			t.Errorf("the challenge got %q", got)
		}
		if w.serve(signed(event)).Code != 200 || len(sink.Take()) != 1 {
			t.Error("a good request was not taken")
		}
	})
}

func TestTURN3TheSocketIsKeptOpen(t *testing.T) {
	for name, c := range map[string]struct {
		upset    func(*world)
		catchUps int
	}{
		"quiet": {func(*world) { time.Sleep(time.Hour) }, 0},
		"garbage": {func(w *world) {
			w.installed.Frame(`{"envelope_id":`)
			w.installed.Frame(`{"envelope_id":"e","type":"new"}`)
		}, 0},
		"refreshed": {func(w *world) { w.installed.Frame(`{"type":"disconnect","reason":"refresh_requested"}`) }, 0},
		"mute":      {func(w *world) { w.installed.Mute() }, 1},
		"dropped": {func(w *world) {
			w.FailFor(10*time.Second, slacktest.Fault{Status: 503})
			w.installed.Drop()
		}, 1},
		"oversized": {func(w *world) { w.installed.Frame(strings.Repeat(" ", 5<<20)) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t)
				sink := surfacetest.Listen(t, w.app)
				c.upset(w)
				time.Sleep(25 * time.Second)
				w.Say(slacktest.Ana, slacktest.General, "still there?")
				if got := sink.Take(); len(got) != 1 || sink.CatchUps()-1 != c.catchUps || w.installed.Sockets() != 1 {
					t.Errorf("got %+v, %d catch-ups and %d sockets", got, sink.CatchUps()-1, w.installed.Sockets())
				}
			})
		})
	}
}

func TestWhatTheOwnerMustFixIsNamed(t *testing.T) {
	for want, spoil := range map[string]func(*slack.Options){
		"invalid_auth; check bot_token": func(o *slack.Options) { o.BotToken = "xoxb-revoked" },
		"invalid_auth; check app_token": func(o *slack.Options) { o.AppToken = "xapp-revoked" },
		"take both from one app":        func(o *slack.Options) { o.AppToken = "xapp-dummy-other" },
		"Socket Mode was switched off":  func(*slack.Options) {},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, spoil)
			w.Install("other")
			time.AfterFunc(time.Second, func() { w.installed.Frame(`{"type":"disconnect","reason":"link_disabled"}`) })
			if err := w.app.Run(t.Context(), &surfacetest.Sink{}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestTURN3ACatchUpFindsRepliesInOldThreads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		fill := func(text string) {
			for range 250 {
				w.Slip(slacktest.Message{User: slacktest.Ben, Channel: slacktest.General, Text: text})
			}
		}
		buried := w.Say(slacktest.Ana, slacktest.General, "known, and far back")
		fill("before")
		unknown := w.Say(slacktest.Ana, slacktest.General, "unknown")
		quiet := w.Say(slacktest.Ana, slacktest.General, "known, and quiet")
		w.Slack.Reply(slacktest.Ana, quiet, "before")
		time.Sleep(time.Minute)
		since := time.Now()
		time.Sleep(time.Minute)
		w.Slack.Reply(slacktest.Ana, buried, "missed")
		w.Slack.Reply(slacktest.Ana, unknown, "missed")
		w.Say(slacktest.Ana, w.installed.DM(slacktest.Ana), "direct")
		fill("missed")

		got := map[string]int{}
		deleted := chat.Thread{Channel: slacktest.General, ID: "1.000001"}
		known := []chat.Thread{addressOf(buried).Thread, addressOf(quiet).Thread, deleted}
		w.FailOnce("conversations.history", slacktest.Fault{Status: 429})
		err := w.app.CatchUp(t.Context(), since, known, func(m chat.Inbound) error {
			got[fmt.Sprint(m.Text, m.Direct)]++
			return nil
		})
		if fmt.Sprint(got, err) != "map[directtrue:1 missedfalse:252] <nil>" || len(w.Calls("conversations.replies")) != 3 {
			t.Errorf("got %v, %v with %d threads read", got, err, len(w.Calls("conversations.replies")))
		}
	})
}
