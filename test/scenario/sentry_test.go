package scenario

import (
	"net/http"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/surface/sentry"
	st "parley/test/surfacetest"
	"parley/test/webtest"
)

// latestEvent is composed from Sentry's serializers of an event and of a stack's frames.
const latestEvent = `{"entries":[
	{"type":"exception","data":{"values":[{"type":"KeyError","value":"'cart'","stacktrace":{"frames":[
		{"function":"pay","filename":"shop/pay.py","lineNo":41,"vars":{"card":"crumb"}}]}}]}},
	{"type":"threads","data":{"values":[{"stacktrace":{"frames":[{"function":"crumb"}]}},
		{"crashed":true,"stacktrace":{"frames":[{"function":"run","module":"shop.Main","lineNo":7}]}}]}},
	{"type":"request","data":{"cookies":[["session","crumb"]]}}]}`

// onSentry has a Sentry whose events can be read two seconds after they are first asked for.
func onSentry(token string) func(*world) {
	return func(w *world) {
		fake := st.NewFake(w.T, webtest.InMemory)
		var readable time.Time
		fake.Handle("GET /api/0/organizations/acme/issues/123/events/latest/{$}", func(c st.Call) st.Answer {
			if readable.IsZero() {
				readable = time.Now().Add(2 * time.Second)
			}
			switch {
			case c.Token() != "reads-events":
				return st.Fail(http.StatusForbidden)
			case time.Now().Before(readable):
				return st.Fail(http.StatusNotFound)
			}
			return st.Answer{Body: []byte(latestEvent)}
		})
		options := sentry.Options{ClientSecret: "secret", Token: token, Organization: "acme", APIURL: fake.URL}
		w.also(sentry.Name, fake, options)
	}
}

// The delivery is Sentry's own published sample.
func TestSENTRY1ANewIssueComesWithItsStackTraceOrWithTheReasonWhyNot(t *testing.T) {
	created := []byte(st.Samples(t, "sentry")["issue-created"].Raw)
	for token, pieces := range map[string][]string{
		"reads-events": {"KeyError: 'cart'", "at pay (shop/pay.py:41)", "at run (shop.Main:7)", "!crumb", "!stack trace"},
		"reads-none":   {"stack trace", "Issue &", "Event: Read"},
		"":             {"stack trace", "has no `token`"},
	} {
		for _, channel := range []string{"", "#general"} {
			t.Run(token+channel, func(t *testing.T) {
				scenario(t, func(w *world) {
					st.Send(w.elsewhere[sentry.Name].To, created, "Sentry-Hook-Signature", st.Sign("secret", created))
					w.pass(20 * time.Second)
					w.wantPrompts(1)
					w.wantPrompt(pieces...)
				}, onSentry(token), reacts(agent.Reaction{Kind: "sentry", Run: agent.Run{Text: "{say a}", Channel: channel}}))
			})
		}
	}
}
