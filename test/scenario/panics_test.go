package scenario

import (
	"context"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/runtime"
	"parley/internal/surface"
	"parley/internal/surface/slack"
)

const wentWrong = "Something went wrong in Parley, so this turn failed."

// wantPanicLogged ends a scenario, and lets its log pass the check that there was no panic.
func (w *world) wantPanicLogged() {
	w.Helper()
	w.stop()
	w.wantText(w.log.String(), "panic: on purpose", "panics_test.go")
	w.log.Reset()
}

// scriptedRuntime is the fake agent with a step before each prompt. If that returns true, the prompt is not passed on.
type scriptedRuntime struct {
	*fakeAgent
	before func(s *fakeSession, prompt string) (handled bool)
}

type scriptedSession struct {
	*fakeSession
	before func(s *fakeSession, prompt string) (handled bool)
}

func (r scriptedRuntime) Start(ctx context.Context, spec runtime.Spec) (runtime.Session, error) {
	s, err := r.fakeAgent.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	return scriptedSession{s.(*fakeSession), r.before}, nil
}

func (s scriptedSession) Prompt(ctx context.Context, p runtime.Prompt) error {
	if s.before(s.fakeSession, p.Text) {
		return nil
	}
	return s.fakeSession.Prompt(ctx, p)
}

// onWord has the agent do something else when the newest message in its prompt has a word.
func (w *world) onWord(word string, do func(*fakeSession)) {
	s := w.configuration()
	s.Runtimes["fake"] = scriptedRuntime{w.agent, func(s *fakeSession, prompt string) bool {
		messages := addressed.FindAllString(prompt, -1)
		found := strings.Contains(messages[len(messages)-1], word)
		if found {
			do(s)
		}
		return found
	}}
	w.node.Configure(s)
	w.pass(time.Second)
}

type brokenTransport struct{}

func (brokenTransport) RoundTrip(*http.Request) (*http.Response, error) { panic("on purpose") }

func TestTURN10APanicFailsOnlyItsTurn(t *testing.T) {
	for name, crash := range map[string]func(*fakeSession){
		"in the runtime's adapter": func(*fakeSession) { panic("on purpose") },
		"beside the turn": func(s *fakeSession) {
			s.events <- runtime.QuestionRequest{Answer: func([][]string, error) { panic("on purpose") }}
		},
		"in the gateway": func(s *fakeSession) { s.running.Go(func() { s.call("") }) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.onWord("crash", crash)
				other := w.ask("{wait 10s}{say Untouched.}")
				root := w.ask("crash")
				w.pass(10 * time.Second)
				w.wantText(w.last(root).Plain(), wentWrong)
				w.wantStatus(root, "")
				w.want(other, "Worked for 10s|Untouched.")
				w.reply(ana, root, "{say Next.}")
				w.wantText(w.last(root).Body(), "Next.")
				w.wantPanicLogged()
			}, func(w *world) {
				w.hosts["model.invalid"] = brokenTransport{}
			})
		})
	}
}

// brittleSlack panics on whatever has the name of one of its steps in it.
type brittleSlack struct {
	*slack.App
	// mended lets it look Ben up.
	mended *atomic.Bool
}

func panicOn(word, text string) {
	if strings.Contains(text, word) {
		panic("on purpose")
	}
}

func (s brittleSlack) Post(ctx context.Context, to chat.Address, key string, v chat.View) (chat.MessageID, error) {
	panicOn("unpostable", v.Body)
	return s.App.Post(ctx, to, key, v)
}

func (s brittleSlack) Fits(body string) bool {
	panicOn("unsplittable", body)
	return s.App.Fits(body)
}

func (brittleSlack) SetStatus(context.Context, chat.Inbound, string) error { panic("on purpose") }

func (s brittleSlack) Person(ctx context.Context, in chat.Address, who chat.Person) (chat.Person, error) {
	if !s.mended.Load() {
		panicOn(ben, string(who.ID))
	}
	return s.App.Person(ctx, in, who)
}

func (s brittleSlack) Run(ctx context.Context, sink surface.Sink) error {
	return s.App.Run(ctx, brittleSink{sink})
}

type brittleSink struct{ surface.Sink }

func (s brittleSink) Receive(ctx context.Context, messages ...chat.Inbound) error {
	for _, m := range messages {
		panicOn("unreadable", m.Text)
	}
	return s.Sink.Receive(ctx, messages...)
}

func TestTURN10APanicInASurfaceCostsOneMessage(t *testing.T) {
	scenario(t, func(w *world) {
		apps := maps.Clone(w.apps)
		app := apps["echo"]
		env := surface.Env{Transport: w.Transport, Log: w.node.Log}
		brittle := brittleSlack{slack.New(app.Surface.(*slack.App).Options, env), &atomic.Bool{}}
		app.Surface = brittle
		apps["echo"] = app
		w.apps = apps
		w.reload()

		for _, word := range []string{"unpostable", "unsplittable"} {
			root := w.ask("{say " + word + "}")
			w.reply(ana, root, "{say Next.}")
			w.pass(time.Minute)
			w.want(root, "Something went wrong in Parley, so a message could not be shown here.", "Next.")
		}

		before := w.Say(ana, general, w.echo.Mention()+" {say Before.}")
		w.Say(ana, general, w.echo.Mention()+" unreadable")
		after := w.ask("{say After.}")
		w.pass(time.Second)
		w.want(before, "Before.")
		w.want(after, "After.")

		unroutable := w.reply(ben, after, w.echo.Mention()+" {say Never.}")
		brittle.mended.Store(true)
		w.reply(ana, after, w.echo.Mention()+" {say Still here.}")
		w.wantWhy(unroutable, route.Broken)
		w.want(after, "After.", "Still here.")
		w.wantPanicLogged()
	})
}
