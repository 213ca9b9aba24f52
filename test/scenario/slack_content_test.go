package scenario

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"parley/test/slacktest"
)

// The payloads are composed, after the types in java-slack-sdk.

func TestSLACK5SLACK6SLACK7TheAgentGetsAnAlertsLinkACanvasAndNames(t *testing.T) {
	scenario(t, func(w *world) {
		alert := w.Post(message{Subtype: "bot_message", BotID: "B0ALERTS", Username: "Alerts", Channel: general,
			Attachments: json.RawMessage(`[{"title":"CPU is high","title_link":"https://alerts.example/7"}]`)})
		const html = `<div class="quip-canvas-content">Restart it</div>`
		canvas := slacktest.File{Mode: "quip", Type: "application/vnd.slack-docs", Title: "Runbook", Content: []byte(html)}
		w.send(ana, alert, w.echo.Mention()+" {tool 1m}{say ok} for <!subteam^S0ONCALL> in <#C0HELP|>", canvas)
		w.wantPrompt("[CPU is high](https://alerts.example/7)", "for @oncall in #help")
		w.same(w.placed()["Runbook.html"], html)
	})
}

func TestSLACK8APrivateChannelsPreviewInAPublicOneGivesTheAgentNothing(t *testing.T) {
	scenario(t, func(w *world) {
		paste := func(m message) {
			text := w.echo.Mention() + " {say ok} see <" + m.Link() + ">"
			w.Post(message{User: ana, Channel: general, Text: text, Attachments: m.Preview()})
			w.pass(30 * time.Second)
		}
		paste(w.say(ben, slacktest.Help, "open-marker"))
		w.wantPrompt("Linked message from ben", "> open-marker")

		file := w.Upload(slacktest.File{Name: "hidden-marker.txt", Content: []byte("x")})
		paste(w.Post(message{User: ben, Channel: slacktest.Private, Text: "hidden-marker", Files: []slacktest.File{file}}))
		w.wantPrompt("the preview of a message in another channel")
		w.wantAbsent(strings.Join(w.agent.allPrompts(), "\n"), "hidden-marker")
	})
}

func TestSLACK8AKeyInAPreviewIsMasked(t *testing.T) {
	scenario(t, func(w *world) {
		preview := w.say(ben, slacktest.Help, "the key is "+apiKey).Preview()
		w.Post(message{User: ana, Channel: general, Text: w.echo.Mention() + " {say ok}", Attachments: preview})
		w.pass(30 * time.Second)
		w.wantPrompt("> the key is [secret]", "!"+apiKey)
	})
}

func TestSEE5SLACK8AGuestHereKeepsOutWhatIsInAChannelThatTheyAreNotIn(t *testing.T) {
	for name, c := range map[string]struct {
		here, there []string
		given       bool
	}{
		"a guest":            {here: []string{ana, slacktest.Guest}},
		"a guest in both":    {here: []string{ana, slacktest.Guest}, there: []string{slacktest.Guest}, given: true},
		"a crowd":            {here: slacktest.Crowd(), given: true},
		"a guest in a crowd": {here: append(slacktest.Crowd(), slacktest.Guest)},
		"someone unknown":    {here: []string{ana, "U0UNKNOWN"}},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.ListCrowd()
				w.SetMembers(general, c.here...)
				w.SetMembers(slacktest.Help, c.there...)
				linked := w.say(ben, slacktest.Help, "staff-plan")
				text := w.echo.Mention() + " {say ok} see <" + linked.Link() + ">"
				w.Post(message{User: ana, Channel: general, Text: text, Attachments: linked.Preview()})
				w.pass(30 * time.Second)
				if c.given {
					w.wantPrompt(`linked="true">`+"\nstaff-plan", "> staff-plan")
				} else {
					w.wantPrompt(toldNotRead, "the preview of a message in another channel", "!staff-plan")
				}
			})
		})
	}
}
