package github_test

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"parley/internal/chat"
	"parley/internal/surface"
	"parley/internal/surface/github"
	gh "parley/internal/surface/github/githubtest"
	"parley/internal/surface/surfacetest"
	"parley/internal/webtest"
)

type world struct {
	*gh.GitHub
	app *github.App
}

func newWorld(t *testing.T) world {
	w := world{GitHub: gh.New(t, webtest.InMemory)}
	w.app = w.Options.Open(w.Env()).(*github.App)
	w.To = w.app.Handler()
	return w
}

func (w world) Surface() surface.Surface { return w.app }

func (w world) Mention(bot bool, text string) {
	w.Open(gh.Issue{By: map[bool]gh.User{false: gh.Ana, true: gh.Robot}[bot], Body: "@echo " + text})
}

func number(in chat.Thread) int { return int(gjson.Parse(in.ID).Int()) }

func (w world) Reply(in chat.Thread, text string) { w.Say(gh.Ana, number(in), text) }
func (w world) Shown(in chat.Thread) []string     { return w.Answers(number(in)) }

func TestContract(t *testing.T) {
	surfacetest.Run(t, func(t *testing.T) surfacetest.World { return newWorld(t) })
}

func TestADDR6OctokitsExamplesAreRead(t *testing.T) {
	examples, err := os.ReadFile("../../../.tools/webhooks-examples-7.6.1/api.github.com/index.json")
	if err != nil {
		t.Skip("`make test` fetches @octokit/webhooks-examples")
	}
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		sink, comments := surfacetest.Listen(t, w.app), 0
		for _, event := range gjson.ParseBytes(examples).Array() {
			for _, p := range event.Get("examples").Array() {
				name, action := event.Get("name").Str, p.Get("action").Str
				status, got := w.Send(name, []byte(p.Raw)), sink.Take()
				if status != http.StatusOK {
					t.Errorf("%s %s got %d", name, action, status)
				}
				if name != "issue_comment" && name != "pull_request_review" && name != "pull_request_review_comment" {
					continue
				}
				comments++
				m, item := got[0], p.Get("[comment,review].0")
				if m.Thread.ID != p.Get("[issue,pull_request].0.number").Raw || string(m.Sender.ID) != item.Get("user.id").Raw || m.SentAt.IsZero() {
					t.Errorf("%s %s was read as %+v", name, action, m)
				}
				if isNew := action == "created" || action == "submitted"; isNew != (m.Kind == chat.Post) || isNew && m.Text != strings.TrimSpace(item.Get("body").Str) {
					t.Errorf("%s %s was read as a %s of %q", name, action, m.Kind, m.Text)
				}
			}
		}
		if comments != 18 || len(sink.Occurrences) < 50 {
			t.Errorf("%d comments and %d events were read", comments, len(sink.Occurrences))
		}
	})
}

func TestADeliveryNeedsItsSignature(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		body := []byte(`{"action":"created","repository":{"full_name":"a/b"},"issue":{"number":1},"comment":{"id":1}}`)
		surfacetest.RefusesForgeries(t, body, w.Options.WebhookSecret, func(secret, signature string, body []byte) int {
			w.app.WebhookSecret = secret
			return surfacetest.Send(w.To, body, "X-GitHub-Event", "issue_comment", "X-Hub-Signature-256", "sha256="+signature).Code
		})
		if got := sink.Take(); len(got) != 1 {
			t.Errorf("got %+v", got)
		}
	})
}
