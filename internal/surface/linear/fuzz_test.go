package linear

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/surface"
	"parley/test/surfacetest"
)

// signedIn answers each call with a token, and with who the app is.
type signedIn struct{}

func (signedIn) RoundTrip(*http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	_, err := answer.WriteString(`{"access_token":"dummy","expires_in":86400,` +
		`"data":{"viewer":{"id":"app","name":"echo","organization":{"id":"ours"}}}}`)
	return answer.Result(), err
}

func FuzzADeliveryIsOfTheAppsWorkspaceAndHasOnlyLinearsFiles(f *testing.F) {
	const text = `"@echo [a](https://uploads.example/a) https://uploads.example@evil.example/b"`
	f.Add(`{"type":"AgentSessionEvent","action":"created","organizationId":"ours","agentSession":{"id":"s",` +
		`"creator":{"id":"ana"},"comment":{"userId":"ana","body":` + text + `},"issue":{"id":"i"}}}`)
	f.Add(`{"type":"AgentSessionEvent","action":"prompted","organizationId":"ours",` +
		`"agentActivity":{"signal":"stop","content":{"body":` + text + `}}}`)
	f.Add(`{"type":"Issue","organizationId":"ours","data":{"labels":[{"id":"a"}],"description":` + text + `}}`)
	options := Options{APIURL: "https://api.example", UploadsURL: "https://uploads.example"}
	app := options.Open(surface.Env{Transport: signedIn{}, Log: slog.New(slog.DiscardHandler)}).(*App)
	f.Fuzz(func(t *testing.T, payload string) {
		sink := &surfacetest.Sink{}
		if err := app.take(t.Context(), sink, gjson.Parse(payload)); err != nil {
			t.Fatal(err)
		}
		all := sink.Received()
		for _, o := range sink.Happenings() {
			all = append(all, o.Post)
		}
		for _, m := range all {
			if m.Thread.Workspace != "ours" || m.Sender.ID == "" || len(m.Files) > maxFiles {
				t.Errorf("got %+v", m)
			}
			for _, file := range m.Files {
				at, err := url.Parse(file.Ref)
				if err != nil || at.Scheme != "https" || !strings.EqualFold(at.Hostname(), "uploads.example") {
					t.Errorf("the app's token would go to %q", file.Ref)
				}
			}
		}
	})
}
