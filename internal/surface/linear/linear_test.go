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

func TestLINEAR5ATokenIsUsedForMostOfItsLifeAndReplacedWhenItIsRevoked(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		after := func(wait time.Duration, want int) {
			t.Helper()
			time.Sleep(wait)
			_, err := w.app.History(t.Context(), chat.Address{Thread: chat.Thread{Channel: "issue"}}, time.Time{})
			if err != nil || w.Tokens() != want {
				t.Errorf("%d tokens were taken, want %d: %v", w.Tokens(), want, err)
			}
		}
		after(0, 1)
		after(20*24*time.Hour, 1)
		after(5*24*time.Hour, 2)
		w.Revoke()
		after(0, 3)
	})
}

func TestLINEAR6ALinkIsReadOnlyForAMemberAndInAPublicTeam(t *testing.T) {
	const link = "https://linear.app/acme/issue/ENG-1/checkout-fails"
	for name, c := range map[string]struct {
		by, link, visibility string
		posts                int
	}{
		"public":            {lineartest.Ana, link, "public", 2},
		"private":           {lineartest.Ana, link, "private", 0},
		"a guest":           {lineartest.Gus, link, "public", 0},
		"another workspace": {lineartest.Ana, strings.Replace(link, "acme", "other", 1), "public", 0},
	} {
		t.Run(name, func(t *testing.T) {
			surfacetest.Bubble(t, func(t *testing.T) {
				w := newWorld(t)
				w.Visibility = c.visibility
				got, err := w.app.ReadLink(t.Context(), chat.Inbound{Sender: chat.Person{ID: chat.PersonID(c.by)}}, c.link)
				if len(got.Posts) != c.posts || (err == nil) != (c.posts > 0) || !w.app.IsLink(c.link) {
					t.Errorf("got %+v, %v", got, err)
				}
			})
		})
	}
}

func TestLINEAR6AnotherTeamsIssueIsPrivateWhereAGuestReads(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		for _, c := range []struct {
			here, there string
			private     bool
		}{{"OPS-1", "ENG-1", false}, {"EXT-1", "EXT-2", false}, {"EXT-1", "ENG-1", true}} {
			m := chat.Inbound{Sender: chat.Person{ID: lineartest.Ana}}
			m.Thread.Channel = c.here
			got, err := w.app.ReadLink(t.Context(), m, "https://linear.app/acme/issue/"+c.there)
			if err != nil || got.Place.Private != c.private {
				t.Errorf("%+v: got %+v, %v", c, got.Place, err)
			}
		}
	})
}

func TestLINEAR6CommentsThatAreNotReadAreNamed(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		m := chat.Inbound{Sender: chat.Person{ID: lineartest.Ana}}
		m.Thread.Channel = "ENG-2"
		for _, w.HasMore = range []bool{false, true} {
			linked, err := w.app.ReadLink(t.Context(), m, "https://linear.app/acme/issue/ENG-1")
			if err != nil || (linked.Posts[0].Omitted != nil) != w.HasMore {
				t.Errorf("the link gives %+v, %v", linked, err)
			}
			posts, err := w.app.History(t.Context(), m.Address, time.Time{})
			if err != nil || (posts[0].Omitted != nil) != w.HasMore {
				t.Errorf("the history is %+v, %v", posts, err)
			}
		}
	})
}
