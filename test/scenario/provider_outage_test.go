package scenario

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parley/internal/domain/fault"
	"parley/internal/gateway/model"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/people/usage"
	"parley/internal/runtime"
	"parley/test/scripted"
)

const (
	waitingNote  = "Waiting for the provider"
	providerDown = "the anthropic service is down or out of reach"
	movedOver    = "Switched to the provider standby, since anthropic is down or out of reach."
)

// flakyProvider answers with a status while one is set, and otherwise as the scripted model.
type flakyProvider struct {
	model  http.RoundTripper
	status atomic.Int32
	calls  atomic.Int32
}

func (p *flakyProvider) RoundTrip(r *http.Request) (*http.Response, error) {
	p.calls.Add(1)
	status := p.status.Load()
	if status == 0 {
		return p.model.RoundTrip(r)
	}
	w := httptest.NewRecorder()
	w.WriteHeader(int(status))
	return w.Result(), nil
}

func flaky(w *world) { w.hosts["model.invalid"] = &flakyProvider{model: w.model} }

func (w *world) firstProvider() *flakyProvider { return w.hosts["model.invalid"].(*flakyProvider) }

// withStandby gives echo a fallback that has a shared key, and three times the price.
func withStandby(w *world) {
	w.hosts["standby.invalid"] = w.model
	w.prices = usage.Prices{"claude-opus-5-6": {Input: 1000}, "standby-opus": {Input: 3000}}
	w.settings.Fallbacks = []model.Provider{"standby"}
	w.vendors = []login.Vendor{{Name: "standby", Settings: model.Settings{
		Provider: "standby", Kind: model.KindAnthropic, APIKey: scripted.Key + "-standby", BaseURL: "http://standby.invalid",
		Models: map[string]string{"claude-opus-5-6": "standby-opus"},
	}}}
}

// shown is all that echo's newest message in a thread shows.
func (w *world) shown(in message) string { return w.last(in).String() }

func TestWAIT1TheNoteSaysThatTheTurnWaitsAndFailedAttemptsAreNoSteps(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 15m}{call}{call}{say Done.}")
		w.firstProvider().status.Store(529)
		// The agent has been silent for over 20 minutes by then.
		w.pass(21 * time.Minute)
		w.wantText(w.shown(root), waitingNote)
		w.firstProvider().status.Store(0)
		w.pass(time.Minute)
		w.same(w.last(root).Body(), "Done.")
		w.wantAbsent(w.shown(root), waitingNote)
		w.wantText(w.last(root).Footer(), "⟳ 2", "$0.20")
	}, flaky, priced, func(w *world) { w.settings.MaxSteps = 2 })
}

// breakingProvider ends each answer after these events.
type breakingProvider string

func (p breakingProvider) RoundTrip(*http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, p)
	return w.Result(), nil
}

func TestWAIT3AnAnswerThatBreaksOffCountsAgainstTheBudgetOnceTheModelHasWritten(t *testing.T) {
	const (
		start = `data: {"type":"message_start","message":{"usage":{"input_tokens":100}}}` + "\n\n"
		words = `data: {"type":"content_block_delta","delta":{"type":"text_delta","text":"Lost words."}}` + "\n\n"
	)
	for events, spent := range map[breakingProvider]string{start: "$0.00", start + words: "$0.20"} {
		t.Run(spent, func(t *testing.T) {
			scenario(t, func(w *world) {
				root := w.ask("{call}{call}{say Done.}")
				w.pass(time.Minute)
				w.same(w.last(root).Body(), "Done.")
				w.wantAbsent(w.last(root).Footer(), "$", "tok")
				w.wantText(w.command(root, "!usage"), "This conversation: "+spent)
			}, priced, func(w *world) {
				w.hosts["model.invalid"] = events
				w.settings.MaxSteps = 1
			})
		})
	}
}

func TestWAIT1AnOutageFailsTheTurnAfterTenMinutes(t *testing.T) {
	scenario(t, func(w *world) {
		w.firstProvider().status.Store(503)
		root := w.ask("{call}")
		w.pass(9*time.Minute + 50*time.Second)
		w.wantAbsent(w.shown(root), providerDown)
		w.pass(15 * time.Second)
		w.wantText(w.shown(root), providerDown)
		w.wantAbsent(w.shown(root), waitingNote)
		w.wantPrompts(1)
	}, flaky)
}

func TestWAIT1AWaitingTurnIsStoppedOrInterruptedAtOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.firstProvider().status.Store(529)
		root := w.ask("{call}")
		w.pass(20 * time.Second)
		w.wantText(w.command(root, "!stop"), "Stopped.")
		w.reply(ana, root, "{call}")
		w.pass(20 * time.Second)
		w.reply(ana, root, "{say Never mind.}")
		w.pass(2 * time.Second)
		w.same(w.last(root).Body(), "Never mind.")
		calls := w.firstProvider().calls.Load()
		w.pass(time.Minute)
		w.same(fmt.Sprint(w.firstProvider().calls.Load()), fmt.Sprint(calls))
	}, flaky)
}

func TestWAIT5APlansRetriesRunOnTheSameClock(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("!connect")
		w.echo.Fill(ana, w.form(ana, usePlan), planCode)
		tell := func(e runtime.Event) { w.agent.with(func() { w.agent.session.events <- e }) }

		root := w.say(ana, w.echo.DM(ana), "{wait 1h}")
		tell(runtime.Retrying{Cause: fault.Down})
		w.pass(9 * time.Minute)
		w.wantText(w.shown(root), waitingNote)
		tell(runtime.ToolStarted{ID: "a", Name: "shell"})
		tell(runtime.ToolEnded{ID: "a"})
		w.pass(90 * time.Second)
		w.wantAbsent(w.shown(root), waitingNote)
		tell(runtime.Retrying{Cause: fault.RateLimited})
		w.pass(9*time.Minute + 50*time.Second)
		w.wantText(w.shown(root), waitingNote)
		w.pass(15 * time.Second)
		w.wantText(w.shown(root), "the anthropic login is rate-limited")

		// This program gives up by itself, and is told to go on.
		before := len(w.agent.allPrompts())
		root = w.say(ana, w.echo.DM(ana), "{fail}")
		w.pass(5 * time.Second)
		w.wantPrompts(before + 2)
		w.wantAbsent(w.shown(root), providerDown)
	}, perPerson, func(w *world) { w.plans = true })
}

func TestWAIT8AConversationStaysOnItsFallbackForTenMinutes(t *testing.T) {
	scenario(t, func(w *world) {
		first := w.firstProvider()
		first.status.Store(529)
		root := w.ask("{call}{call}{say One.}")
		w.pass(15 * time.Second)
		if got := w.shown(root); strings.Count(got, movedOver) != 1 || !strings.Contains(got, "One.") {
			w.Errorf("got %q", got)
		}
		w.wantText(w.last(root).Footer(), "opus-5-6 via standby", "⟳ 2", "$0.60")

		calls := first.calls.Load()
		first.status.Store(0)
		w.pass(8 * time.Minute)
		w.reply(ana, root, "{call}{say Two.}")
		w.wantText(w.shown(root), "Two.")
		w.wantAbsent(w.shown(root), "Switched")
		w.same(fmt.Sprint(first.calls.Load()), fmt.Sprint(calls))

		w.pass(3 * time.Minute)
		w.reply(ana, root, "{call}{say Three.}")
		w.wantText(w.shown(root), "Three.", "Switched back to the provider anthropic.")
		w.wantAbsent(w.last(root).Footer(), "standby")
		w.wantText(w.last(root).Footer(), "$0.10")
		w.same(fmt.Sprint(w.keysUsed(), w.agent.starts), "[standby standby standby shared] 1")
	}, flaky, withStandby)
}

func TestWAIT6AKeyThatWasRefusedShowsAsBrokenThoughAFallbackAnswered(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.Revoke(apiKey)
		root := w.ask("{call}{say Done.}")
		w.wantText(w.shown(root), "Done.", "since anthropic refused the login")
		page := w.visitor("vic", account.Viewer).get("/logins")
		w.wantText(page, "broken")
	}, withStandby)
}

func TestWAIT9APersonsTurnNeverMovesToASharedLogin(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("!connect fake")
		w.connect(ana)
		w.firstProvider().status.Store(529)
		w.reply(ana, root, "{call}")
		w.pass(time.Minute)
		w.wantText(w.shown(root), waitingNote)
		w.same(fmt.Sprint(w.keysUsed()), "[]")
	}, flaky, withStandby, perPerson)
}
