package linear_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/linear"
	"parley/test/lineartest"
	"parley/test/surfacetest"
	"parley/test/webtest"
)

type world struct {
	*lineartest.Linear
	app *linear.App
	// sessions has each issue's.
	sessions map[string]string
}

func newWorld(t *testing.T) world {
	w := world{Linear: lineartest.New(t, webtest.InMemory), sessions: map[string]string{}}
	w.app = w.Options.Open(w.Env()).(*linear.App)
	w.To = w.app.Handler()
	return w
}

func (w world) Surface() surface.Surface { return w.app }

func (w world) Mention(bot bool, text string) {
	issue := fmt.Sprint(len(w.sessions))
	by := lineartest.Ana
	if bot {
		by = ""
	}
	w.sessions[issue] = w.Begin(by, issue, text)
}

func (w world) Reply(in chat.Thread, text string) {
	w.Prompt(lineartest.Ana, w.sessions[in.ID], text, "")
}

func (w world) Shown(in chat.Thread) (all []string) {
	for _, written := range w.On(in.ID) {
		if written.Type != "thought" {
			all = append(all, written.Body)
		}
	}
	return all
}

func TestContract(t *testing.T) {
	surfacetest.Run(t, func(t *testing.T) surfacetest.World { return newWorld(t) })
}

func TestADDR6TheSamplesAreRead(t *testing.T) {
	samples := surfacetest.Samples(t, "linear")
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		want := map[string]string{
			"session-created":  "post mention why does checkout fail?",
			"session-prompted": "post mention Fix it and add a test.",
			"session-stop":     "stop mention stop",
		}
		surfacetest.RequireSamples(t, samples, want)
		for name, p := range samples {
			w.Send([]byte(p.Raw))
			m := sink.Take()[0]
			got := surfacetest.Describe(m) + " " + strings.TrimPrefix(m.Text, m.Mentions[0].Mention()+" ")
			if got != want[name] || m.Thread.ID != p.Get("agentSession.issueId").Str {
				t.Errorf("%s is %q in %+v", name, got, m.Thread)
			}
		}
	})
}

func TestADeliveryNeedsAFreshSignature(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		const issue = `{"type":"Issue","organizationId":%s,"webhookTimestamp":%s}`
		body := surfacetest.JSON(issue, lineartest.Organization, time.Now().UnixMilli())
		send := func(secret, signature string, body []byte) int {
			w.app.WebhookSecret = secret
			return surfacetest.Send(w.To, body, "Linear-Signature", signature).Code
		}
		surfacetest.RefusesForgeries(t, body, "secret", send)
		time.Sleep(61 * time.Second)
		status := send("secret", surfacetest.Sign("secret", body), body)
		if status != http.StatusUnauthorized || len(sink.Occurrences) != 1 {
			t.Errorf("a stale one got %d, and %d were taken", status, len(sink.Occurrences))
		}
	})
}

func TestTURN8AColleaguesNameIsNotTakenForTheApps(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		session := w.Begin(lineartest.Ana, "issue", "hello")
		w.Prompt(lineartest.Ana, session, "@ben wrote it", "")
		w.Prompt(lineartest.Ana, session, "@Echo, ask @ben", "")
		if got := sink.Take(); got[1].Text != "@ben wrote it" || got[2].Text != "<@"+lineartest.Self+">, ask @ben" {
			t.Errorf("got %q and %q", got[1].Text, got[2].Text)
		}
	})
}
