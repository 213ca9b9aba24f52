package webhook

import (
	"log/slog"
	"net/http"
	"testing"

	"parley/internal/surface"
	"parley/test/surfacetest"
)

func FuzzOnlyASignedBodyIsAnEvent(f *testing.F) {
	f.Add([]byte(`{"type":"deploy.failed","data":{"env":"production"}}`), "sha256=00", "v1,AAAA v1,")
	f.Add([]byte(`[{"event":1}]`), "", "")
	const secret = "a-dummy-secret-for-fuzzing"
	f.Fuzz(func(t *testing.T, body []byte, forgedHex, forgedStandard string) {
		app := Options{Secret: secret, Header: UsualHeader}.Open(surface.Env{Log: slog.New(slog.DiscardHandler)}).(*App)
		surfacetest.Bubble(t, func(t *testing.T) {
			sink := surfacetest.Listen(t, app)
			forged := surfacetest.Send(app.Handler(), body, UsualHeader, forgedHex,
				"webhook-signature", forgedStandard, "webhook-id", "1", "webhook-timestamp", "946684800")
			if forged.Code == http.StatusOK || len(sink.Happenings()) > 0 {
				t.Fatalf("a forged delivery gets %d", forged.Code)
			}
			signed := surfacetest.Send(app.Handler(), body, UsualHeader, surfacetest.Sign(secret, body))
			got := sink.Happenings()
			if (signed.Code == http.StatusOK) != (len(got) == 1) {
				t.Fatalf("%d events come with the status %d", len(got), signed.Code)
			}
			for _, o := range got {
				if o.Body != string(body) || len(o.Action) > 110 || o.Post.Text != "" {
					t.Errorf("got %+v", o)
				}
			}
		})
	})
}
