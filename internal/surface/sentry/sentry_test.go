package sentry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"parley/internal/surface"
	"parley/test/surfacetest"
)

func TestLIFE7TheSamplesNameTheirIssue(t *testing.T) {
	samples := surfacetest.Samples(t, "sentry")
	synctest.Test(t, func(t *testing.T) {
		app := Options{ClientSecret: "secret"}.Open(surface.Env{}).(*App)
		sink := surfacetest.Listen(t, app)
		var got []string
		for _, name := range slices.Sorted(maps.Keys(samples)) {
			body := []byte(samples[name].Raw)
			response := surfacetest.Send(app.Handler(), body, "Sentry-Hook-Signature", surfacetest.Sign("secret", body))
			got = append(got, fmt.Sprint(response.Code))
		}
		for _, o := range sink.Occurrences {
			got = append(got, o.Action)
			if o.Title == "" || !strings.Contains(o.Post.About, o.Title) || !strings.HasSuffix(o.Subject, " 123") {
				t.Errorf("got %+v", o)
			}
		}
		if fmt.Sprint(got) != "[200 200 200 200 triggered created ignored]" {
			t.Errorf("got %v", got)
		}
	})
}

func TestAnAlertNeedsItsSignatureAndPassesOnNoRequestData(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		app := &App{}
		sink := surfacetest.Listen(t, app)
		body := []byte(`{"data":{"event":{"issue_id":1,"request":{"cookies":"crumb"},
			"exception":{"values":[{"stacktrace":{"frames":[{"function":"pay","vars":"crumb"}]}}]}}}}`)
		surfacetest.RefusesForgeries(t, body, "secret", func(secret, signature string, body []byte) int {
			app.ClientSecret = secret
			return surfacetest.Send(app.Handler(), body, "Sentry-Hook-Signature", signature).Code
		})
		got := fmt.Sprint(sink.Occurrences)
		if len(sink.Occurrences) != 1 || strings.Contains(got, "crumb") || !strings.Contains(got, "at pay") {
			t.Errorf("got %s", got)
		}
	})
}
