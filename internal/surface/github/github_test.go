package github_test

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/github"
	gh "parley/test/githubtest"
	"parley/test/surfacetest"
	"parley/test/webtest"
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
	by := gh.Ana
	if bot {
		by = gh.Robot
	}
	w.Open(gh.Issue{By: by, Body: "@echo " + text})
}

func number(in chat.Thread) int { return int(gjson.Parse(in.ID).Int()) }

func (w world) Reply(in chat.Thread, text string) { w.Say(gh.Ana, number(in), text) }
func (w world) Shown(in chat.Thread) []string     { return w.Answers(number(in)) }

func TestContract(t *testing.T) {
	surfacetest.Run(t, func(t *testing.T) surfacetest.World { return newWorld(t) })
}

func TestADDR6OctokitsExamplesAreRead(t *testing.T) {
	examples, err := os.ReadFile(surfacetest.ToolPath("webhooks-examples-7.6.1/api.github.com/index.json"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("`make test` fetches @octokit/webhooks-examples")
	}
	if err != nil {
		t.Fatal(err)
	}
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		for _, login := range gjson.GetBytes(examples, "#.examples.#.repository.owner.login|@flatten").Array() {
			w.app.Accounts = append(w.app.Accounts, login.Str)
		}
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
				inItsThread := m.Thread.ID == p.Get("[issue,pull_request].0.number").Raw
				if !inItsThread || string(m.Sender.ID) != item.Get("user.id").Raw || m.SentAt.IsZero() {
					t.Errorf("%s %s was read as %+v", name, action, m)
				}
				isNew := action == "created" || action == "submitted"
				if isNew != (m.Kind == chat.Post) || isNew && m.Text != strings.TrimSpace(item.Get("body").Str) {
					t.Errorf("%s %s was read as a %s of %q", name, action, m.Kind, m.Text)
				}
			}
		}
		if comments != 18 || len(sink.Occurrences) < 50 {
			t.Errorf("%d comments and %d events were read", comments, len(sink.Occurrences))
		}
		failed := slices.DeleteFunc(sink.Occurrences, func(o chat.Occurrence) bool { return o.Kind != chat.FailedCheck })
		if len(failed) != 1 || failed[0].Check != "Octocoders-linter" || failed[0].Branch != "changes" ||
			!strings.HasPrefix(failed[0].Post.Work.Commit, "ec26c3e5") {
			t.Errorf("the one failed check was read as %+v", failed)
		}
	})
}

func TestADeliveryNeedsItsSignature(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		body := []byte(`{"action":"created","repository":{"full_name":"acme/b","owner":{"id":70,"login":"acme"}},
			"issue":{"number":1},"comment":{"id":1}}`)
		surfacetest.RefusesForgeries(t, body, w.Options.WebhookSecret, func(secret, signature string, body []byte) int {
			w.app.WebhookSecret = secret
			header := []string{"X-GitHub-Event", "issue_comment", "X-Hub-Signature-256", "sha256=" + signature}
			return surfacetest.Send(w.To, body, header...).Code
		})
		if got := sink.Take(); len(got) != 1 {
			t.Errorf("got %+v", got)
		}
	})
}

// listening runs a test against an app that takes deliveries.
func listening(t *testing.T, test func(*testing.T, world, *surfacetest.Sink)) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		test(t, w, surfacetest.Listen(t, w.app))
	})
}

func TestADDR6WhatThePageHidesIsNotRead(t *testing.T) {
	listening(t, func(t *testing.T, w world, sink *surfacetest.Sink) {
		const code = "`<!--`\n```html\n<!-- kept -->\n```"
		for body, want := range map[string]string{
			"Thanks<!-- @echo\npush -->!": "Thanks!",
			"Hi\n<!-- @echo push":         "Hi",
			"Use <!-- there":              "Use <!-- there",
			code + "\n<!-- @echo -->":     code,
		} {
			w.Open(gh.Issue{By: gh.Ana, Body: body})
			if m := sink.Take()[0]; m.Text != want || m.Mentions != nil {
				t.Errorf("%q is read as %q", body, m.Text)
			}
		}
	})
}

func TestTURN3APullRequestsPostsKeepTheirIDAndTheTimeOfSending(t *testing.T) {
	listening(t, func(t *testing.T, w world, sink *surfacetest.Sink) {
		pull := w.Open(gh.Issue{By: gh.Ana, Branch: "fix", Body: "@echo look"})
		w.Comment(pull, gh.Comment{By: gh.Ana, Path: "main.go", Body: "@echo why?", At: time.Now().Add(-2 * time.Hour)})
		got := sink.Take()
		if history, err := w.app.History(t.Context(), got[0].Address, time.Now()); err != nil || history[0].ID != got[0].ID {
			t.Errorf("%s is read back as %+v, %v", got[0].ID, history, err)
		}
		if got[1].Late {
			t.Error("a comment that was drafted long ago counts as late")
		}
	})
}

func TestTURN3ASweepRepeatsEachFailureAFewTimes(t *testing.T) {
	listening(t, func(t *testing.T, w world, sink *surfacetest.Sink) {
		since := time.Now()
		sink.Refusals = 100
		w.Mention(false, "too old to be repeated")
		time.Sleep(4 * 24 * time.Hour)
		w.Mention(false, "never stored")
		time.Sleep(time.Hour)
		for range 30 {
			if err := w.app.CatchUp(t.Context(), since, nil, nil); err != nil {
				t.Fatal(err)
			}
			time.Sleep(2 * time.Minute)
			since = time.Now().Add(-5 * time.Minute)
		}
		if repeats := 98 - sink.Refusals; repeats < 5 || repeats > 6 {
			t.Errorf("it was repeated %d times", repeats)
		}
	})
}

func TestSHOW5ALimitOnBurstsIsNotWaitedOutLikeTheHourlyOne(t *testing.T) {
	listening(t, func(t *testing.T, w world, sink *surfacetest.Sink) {
		w.Mention(false, "hello")
		w.Throttle()
		_, err := w.app.Post(t.Context(), sink.Take()[0].Address, "key", chat.View{Label: "[label]"})
		if surface.Classify(err).RetryAfter != time.Minute {
			t.Errorf("got %+v", surface.Classify(err).RetryAfter)
		}
	})
}
