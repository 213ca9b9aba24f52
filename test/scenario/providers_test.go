package scenario

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/policy"
	"parley/internal/gateway/model"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/runtime"
	"parley/test/scripted"
)

// relayHost is a provider in front of the scripted model, which notes how each call signed in.
type relayHost struct {
	behind http.RoundTripper

	mu   sync.Mutex
	seen []string
	// status, unless it is 0, answers every call.
	status int
}

func (h *relayHost) RoundTrip(r *http.Request) (*http.Response, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	signIn := fmt.Sprint(r.Header["Authorization"], r.Header["X-Api-Key"], r.Header["X-Gate"])
	h.seen = append(h.seen, strings.ReplaceAll(signIn, scripted.Key+"-", ""))
	if h.status != 0 {
		return &http.Response{StatusCode: h.status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(""))}, nil
	}
	return h.behind.RoundTrip(r)
}

// take returns the sign-ins since the last take.
func (h *relayHost) take() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	seen := strings.Join(h.seen, ", ")
	h.seen = nil
	return seen
}

func (h *relayHost) answerWith(status int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.status = status
}

// withRelay gives the world a host for the provider named relay.
func withRelay(w *world) {
	relay := &relayHost{behind: w.model}
	w.hosts["relay.invalid"], w.hosts["moved.invalid"] = relay, relay
}

// addRelay configures that provider, at one of its hosts, and gives echo a list of providers.
func (w *world) addRelay(host string, providers ...model.Provider) *relayHost {
	w.settings.Provider, w.settings.Fallbacks = providers[0], providers[1:]
	configuration := w.configuration()
	configuration.Vendors = append(configuration.Vendors,
		login.Vendor{Name: "keyless", Settings: model.Settings{Provider: "keyless", Kind: model.KindAnthropic}},
		login.Vendor{Name: "relay", Settings: model.Settings{
			Provider: "relay", Kind: model.KindAnthropic, BaseURL: "http://" + host, NoBetas: true,
			Bearer: keyOf("owner"), Headers: map[string]string{"X-Gate": "owners-header"},
		}})
	w.node.Configure(configuration)
	w.pass(time.Second)
	return w.hosts[host].(*relayHost)
}

func (w *world) startedWith() (spec runtime.Spec) {
	w.agent.with(func() { spec = w.agent.session.spec })
	return spec
}

func TestMODEL4ATurnStartsOnTheFirstProviderThatHasALogin(t *testing.T) {
	scenario(t, func(w *world) {
		relay := w.addRelay("relay.invalid", "keyless", "relay", model.Anthropic)
		root := w.ask("{call}{say done}")
		w.same(relay.take(), "[Bearer owner] [] [owners-header]")
		if mode := w.startedWith().Provider; mode != (model.Mode{Kind: model.KindAnthropic, NoBetas: true}) {
			w.Errorf("the program was started for %+v", mode)
		}
		w.wantText(w.command(root, "!status"), "runs fake on relay", "falls back to anthropic.", "shared login for relay")
		w.wantText(w.visitor("ana", account.Admin).get("/logins"), "keyless", "no key", "relay")

		// An election goes on to the next provider.
		relay.answerWith(http.StatusServiceUnavailable)
		ben := w.visitor("ben", account.Member)
		w.same(ben.say(ben.channel("both", roster("echo", "scout")...), "{{say Scout.}} {say one}"), "scout: Scout.one")
		w.same(relay.take(), "[Bearer owner] [] [owners-header]")
	}, withRelay)
}

func TestMODEL3MODEL6APersonsKeyGoesAloneAndOnlyWhereItWasGiven(t *testing.T) {
	scenario(t, func(w *world) {
		relay := w.addRelay("relay.invalid", "relay", model.Anthropic)
		root := w.ask("{call}")
		w.wantText(w.told(ana).Plain(), "Connect yours for relay")

		w.reply(ana, root, "!connect fake")
		w.connect(ana)
		w.reply(ana, root, w.echo.Mention()+" {call}")
		w.same(fmt.Sprint(w.keysUsed())+relay.take(), "[U0ANA]")

		w.reply(ana, root, "!connect relay")
		for status, say := range map[int]string{403: "not permitted", 404: "no such API"} {
			relay.answerWith(status)
			w.wantText(w.echo.Fill(ana, w.form(ana, addKey), keyOf("relayed")), "does not work with relay", say)
		}
		relay.answerWith(0)
		relay.take()
		w.wantText(w.echo.Fill(ana, w.form(ana, addKey), keyOf("relayed")), "is connected")
		w.reply(ana, root, "{call}")
		w.same(relay.take(), "[Bearer relayed] [] [], [Bearer relayed] [] []")
		w.reply(ana, root, "!connections")
		w.wantText(w.told(ana).Plain(), "relay", "fake")

		w.addRelay("moved.invalid", "relay", model.Anthropic)
		w.reply(ana, root, "{call}")
		w.same(fmt.Sprint(w.keysUsed())+relay.take(), "[U0ANA relayed U0ANA]")
	}, perPerson, withRelay)
}

func TestMODEL7AThreadsEffortLastsThroughSleepAndForks(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		at := ana.channel("work", "roster", "echo")
		effortIn := func(at string) string {
			ana.say(at, "{say hi}")
			return w.startedWith().Effort
		}
		w.same(effortIn(at), "low")
		w.wantText(ana.say(at, "!effort extreme"), "Choose one of low, high and default")
		w.wantText(ana.say(at, "!effort High"), "effort is high here")
		w.same(effortIn(at), "high")
		w.pass(time.Hour)
		w.same(effortIn(at), "high")
		w.pass(time.Minute)
		w.same(effortIn(ana.do(at+"/posts/"+string(ana.last(at).ID)+"/fork")), "high")
		w.wantText(ana.say(at, "!status"), "at high effort")

		// Another runtime may lack the level.
		w.settings.Efforts = []string{"low"}
		w.restart()
		w.same(effortIn(at), "low")
		w.wantText(ana.say(ana.channel("other", "roster", "scout"), "!effort high"), "whose effort Parley cannot set")
	}, func(w *world) { w.settings.Effort, w.settings.Efforts = "low", []string{"low", "high"} })
}

func TestMODEL9TheCacheLastsAnHourWhereAReplyCanFollow(t *testing.T) {
	scenario(t, func(w *world) {
		for _, want := range []struct {
			cache           agent.Cache
			oneShot, anHour bool
		}{{anHour: true}, {oneShot: true}, {cache: agent.FiveMinutes}, {cache: agent.OneHour, oneShot: true, anHour: true}} {
			w.settings.Cache, w.settings.OneShot = want.cache, want.oneShot
			w.reload()
			w.ask("{say hi}")
			if w.startedWith().HourCache != want.anHour {
				w.Errorf("%+v does not hold", want)
			}
		}
	})
}

// searchFromShell calls the gateway as a command in the sandbox could, and returns the refusal or "".
func (w *world) searchFromShell() string {
	var session *fakeSession
	w.agent.with(func() { session = w.agent.session })
	const body = `{"model":"claude-opus-5-6","tools":[{"type":"web_search_20250305","name":"web_search"}],"messages":[]}`
	r := httptest.NewRequest(http.MethodPost, session.spec.ModelURL+"/v1/messages", strings.NewReader(body))
	r.Header.Set("X-Api-Key", session.spec.Token)
	response := httptest.NewRecorder()
	session.gateway.ServeHTTP(response, r)
	if response.Code == http.StatusOK {
		return ""
	}
	return response.Body.String()
}

func TestMODEL8TheGatewayHoldsTheShellsSearchesToTheSameRules(t *testing.T) {
	scenario(t, func(w *world) {
		begin := func(offered bool) {
			w.reload()
			w.ask("{wait 1m}")
			if w.startedWith().WebSearch != offered {
				w.Errorf("the tool is offered: %t", !offered)
			}
		}
		begin(false)
		w.wantText(w.searchFromShell(), "has no web search")

		w.settings.WebSearch = true
		begin(true)
		w.same(w.searchFromShell(), "")
		for action, say := range map[policy.Action]string{policy.Ask: "approved first", policy.Deny: "denies web_search"} {
			w.settings.Policy = policy.Rules{{Tool: "web_search", Action: action}}
			begin(action == policy.Ask)
			w.wantText(w.searchFromShell(), say)
		}

		w.settings.Policy, w.settings.HoldAlways = nil, true
		begin(false)
		w.wantText(w.searchFromShell(), "not available in a private turn")
		w.pass(2 * time.Minute)
	})
}
