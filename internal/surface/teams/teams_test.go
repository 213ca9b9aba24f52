package teams_test

import (
	"html"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/teams"
	"parley/test/surfacetest"
	tt "parley/test/teamstest"
	"parley/test/webtest"
)

type world struct {
	*tt.Teams
	app *teams.App
}

func newWorld(t *testing.T) world {
	w := world{Teams: tt.New(t, webtest.InMemory)}
	w.app = w.Options.Open(w.Env()).(*teams.App)
	w.To = w.app.Handler()
	w.Consent.Store(true)
	return w
}

func (w world) Surface() surface.Surface { return w.app }

func (w world) Mention(bot bool, text string) {
	by := tt.Ana
	if bot {
		by = tt.Robot
	}
	w.Say(by, tt.Channel, tt.Mention+"&nbsp;"+html.EscapeString(text))
}

func conversation(in chat.Thread) string { return in.Channel + ";messageid=" + in.ID }

func (w world) Reply(in chat.Thread, text string) { w.Say(tt.Ana, conversation(in), text) }

func (w world) Shown(in chat.Thread) (all []string) {
	for _, p := range w.In(conversation(in)) {
		all = append(all, p.Text())
	}
	return all
}

func TestContract(t *testing.T) {
	surfacetest.Run(t, func(t *testing.T) surfacetest.World { return newWorld(t) })
}

func TestADDR6TheSamplesAreRead(t *testing.T) {
	samples := surfacetest.Samples(t, "teams")
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		w.app.ServiceURL = "https://smba.trafficmanager.net/teams"
		sink := surfacetest.Listen(t, w.app)
		want := map[string]string{
			"channel-mention":          "post root mention",
			"channel-reply-no-mention": "post",
			"personal-message":         "post direct",
		}
		surfacetest.RequireSamples(t, samples, want)
		for name, p := range samples {
			w.Send([]byte(p.Raw))
			if surfacetest.Describe(sink.Take()...) != want[name] {
				t.Errorf("%s is not read as %q", name, want[name])
			}
		}
	})
}

func TestADeliveryNeedsAGoodTokenAndThePlatformsService(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		sink, service := surfacetest.Listen(t, w.app), w.Options.ServiceURL
		body := string(w.Activity(tt.Ana, tt.Channel, []byte(`"type":"message"`)))
		good := tt.Token(service, nil)
		noSignature := jwt.NewWithClaims(jwt.SigningMethodNone, jwt.RegisteredClaims{})
		unsigned, _ := noSignature.SignedString(jwt.UnsafeAllowNoneSignatureType)
		stale := tt.Token(service, func(c *tt.Claims) { c.ExpiresAt.Time = time.Now().Add(-6 * time.Minute) })
		const foreign = "https://other.invalid"
		for name, sent := range map[string][2]string{
			"no token":             {"", body},
			"no signature":         {"Bearer " + unsigned, body},
			"a wrong signature":    {good[:len(good)-8] + "AAAAAAAA", body},
			"another audience":     {tt.Token(service, func(c *tt.Claims) { c.Audience[0] = tt.Tenant }), body},
			"another issuer":       {tt.Token(service, func(c *tt.Claims) { c.Issuer = "https://sts.invalid" }), body},
			"a stale token":        {stale, body},
			"a key not for Teams":  {tt.Token(service, func(c *tt.Claims) { c.Key = "skype" }), body},
			"a swapped service":    {good, strings.Replace(body, service, service+"/x", 1)},
			"a foreign service":    {tt.Token(foreign, nil), strings.Replace(body, service, foreign, 1)},
			"another organisation": {good, strings.Replace(body, tt.Tenant, tt.AppID, 1)},
		} {
			status := surfacetest.Send(w.To, []byte(sent[1]), "Authorization", sent[0]).Code
			if status != http.StatusUnauthorized || len(sink.Take()) > 0 {
				t.Errorf("%s got %d", name, status)
			}
		}
		surfacetest.Send(w.To, []byte(body), "Authorization", good)
		if len(sink.Take()) != 1 {
			t.Error("a good one was refused")
		}
		if _, err := w.app.Fetch(t.Context(), chat.File{Ref: "https://other.invalid/a"}, io.Discard); err == nil {
			t.Error("a file was fetched from elsewhere")
		}
	})
}

func TestTURN3AnOutageOfTheKeysLosesNoMessage(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		w.KeysDown.Store(true)
		body := w.Activity(tt.Ana, tt.Channel, []byte(`"type":"message"`))
		got := surfacetest.Send(w.To, body, "Authorization", tt.Token(w.Options.ServiceURL, nil))
		if got.Code != http.StatusServiceUnavailable {
			t.Errorf("with no keys yet, got %d %s", got.Code, got.Body)
		}
		w.KeysDown.Store(false)
		w.Mention(false, "today")
		w.KeysDown.Store(true)
		time.Sleep(25 * time.Hour)
		w.Mention(false, "tomorrow")
		if len(sink.Take()) != 2 {
			t.Error("one was lost")
		}
	})
}

func TestSHOW7HTMLKeepsItsLastLine(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w, in := newWorld(t), chat.Thread{Channel: tt.Channel, ID: "1"}
		const text = "<pre>\nfirst\nlast</pre>"
		_, err := w.app.Post(t.Context(), chat.Address{Thread: in}, "", chat.View{Body: text})
		if err != nil || w.Shown(in)[0] != text {
			t.Errorf("got %q, %v", w.Shown(in), err)
		}
	})
}
