package slack_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"go.uber.org/goleak"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/slack"
	"parley/test/markdowntest"
	"parley/test/slacktest"
	"parley/test/surfacetest"
)

func TestMain(m *testing.M) {
	markdowntest.Seed()
	goleak.VerifyTestMain(m)
}

type world struct {
	*slacktest.Slack
	installed *slacktest.App
	app       *slack.App
	newest    slacktest.Message
}

func newWorld(t *testing.T, adjust ...func(*slack.Options)) *world {
	w := &world{Slack: slacktest.NewInMemory()}
	w.installed = w.Install("echo")
	o := slack.Options{
		BotToken: w.installed.BotToken, AppToken: w.installed.AppToken, SigningSecret: w.installed.SigningSecret,
		Command: "/echo", APIURL: w.APIURL,
	}
	for _, f := range adjust {
		f(&o)
	}
	w.app = slack.New(o, surface.Env{Transport: w.Transport, Log: slog.New(slog.DiscardHandler)})
	if o.AppToken == "" {
		w.installed.UseWebhook(func(r *http.Request) (int, []byte) {
			response := w.serve(r)
			return response.Code, response.Body.Bytes()
		})
	}
	t.Cleanup(func() {
		w.Close()
		for _, v := range w.Violations() {
			t.Error(v)
		}
	})
	return w
}

func overHTTP(o *slack.Options) { o.AppToken = "" }

func (w *world) serve(r *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	w.app.Handler().ServeHTTP(response, r)
	return response
}

func rootOf(t chat.Thread) slacktest.Message { return slacktest.Message{Channel: t.Channel, TS: t.ID} }

func addressOf(m slacktest.Message) chat.Address {
	thread := chat.Thread{Surface: slack.Name, Workspace: slacktest.Team, Channel: m.Channel, ID: m.Thread()}
	return chat.Address{Thread: thread}
}

func (w *world) Surface() surface.Surface { return w.app }

func (w *world) Mention(bot bool, text string) {
	mention := w.installed.Mention() + " " + slacktest.Escape(text)
	m := slacktest.Message{User: slacktest.Ana, Channel: slacktest.General, Text: mention}
	if bot {
		m.BotID = "B0OTHER"
	}
	w.newest = w.Post(m)
}

func (w *world) Reply(in chat.Thread, text string) {
	w.newest = w.Slack.Reply(slacktest.Ana, rootOf(in), text)
}

func (w *world) Again() {
	w.Redeliver(w.newest)
	w.Unfurl(w.newest)
	w.Edit(w.newest, w.newest.Text+" please")
}

func (w *world) Shown(in chat.Thread) (all []string) {
	for _, m := range w.installed.Posts(rootOf(in)) {
		all = append(all, m.String())
	}
	return all
}

func (w *world) Throttle()     { w.FailOnce("chat.postMessage", slacktest.Fault{Status: 429}) }
func (w *world) LoseResponse() { w.FailOnce("chat.postMessage", slacktest.Fault{Lost: true}) }

func TestContractOverSocketMode(t *testing.T) {
	surfacetest.Run(t, func(t *testing.T) surfacetest.World { return newWorld(t) })
}

func TestContractOverTheEventsAPI(t *testing.T) {
	surfacetest.Run(t, func(t *testing.T) surfacetest.World { return newWorld(t, overHTTP) })
}
