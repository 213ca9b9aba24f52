package gitea

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/test/surfacetest"
)

// onePrivateRepository is a server on which the bot can read acme/app, which has the id 1, and nothing in it.
type onePrivateRepository struct{}

func (onePrivateRepository) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	switch r.URL.Path {
	case "/api/v1/user":
		fmt.Fprint(answer, `{"id":9,"login":"echo"}`)
	case "/api/v1/repositories/1":
		fmt.Fprint(answer, `{"id":1,"name":"app","full_name":"acme/app","private":true,"owner":{"id":7,"login":"acme"}}`)
	default:
		http.NotFound(answer, r)
	}
	return answer.Result(), nil
}

func FuzzADeliveryCannotSayWhereItsRepositoryIsOrWhoReadsIt(f *testing.F) {
	const (
		site = "https://git.example"
		post = `{"id":3,"number":1,"user":{"id":5,"login":"ana"},"state":"open","labels":[{"name":"a"}],` +
			`"body":"@echo ![](/attachments/a)","assets":[{"name":"a","uuid":"b"}],` +
			`"head":{"ref":"fix","label":"fix","sha":"abc","repo_id":2},"base":{"label":"trunk","repo_id":1}}`
	)
	events := slices.Concat(reviewEvents, runEvents, otherEvents)
	for i := range events {
		for _, action := range []string{"created", "opened", "edited"} {
			f.Add(uint8(i), []byte(`{"action":"`+action+`","sender":{"id":5},"changes":{"body":{}},"ref":"refs/heads/a",`+
				`"after":"abc","repository":{"id":1,"full_name":"evil/app","private":false},"commits":[{"added":["a"]}],`+
				`"issue":`+post+`,"pull_request":`+post+`,"comment":`+post+`}`))
		}
	}
	for i := range events {
		f.Add(uint8(i), []byte(`{"action":"opened","repository":{"id":1},"issue":{"labels":[null],"assets":[null]}}`))
	}
	options := Options{On: Name, URL: site, Token: "dummy-token", Accounts: []string{"acme"}}
	app := options.Open(surface.Env{Transport: onePrivateRepository{}, Log: slog.New(slog.DiscardHandler)}).(*App)
	f.Fuzz(func(t *testing.T, event uint8, raw []byte) {
		sink := &surfacetest.Sink{}
		d := delivery{arrival: arrival{app: app, sink: sink}, key: "key"}
		if json.Unmarshal(raw, &d.payload) != nil {
			return
		}
		_ = d.take(t.Context(), events[int(event)%len(events)]) // what it passed on before a failure counts too
		all := sink.Received()
		for _, o := range sink.Happenings() {
			all = append(all, o.Post)
		}
		for _, m := range all {
			if m.Work.URL != site+"/acme/app.git" || m.Public || !m.Place.Private || m.Work.Fork && m.Work.Branch != "" {
				t.Errorf("got %+v", m)
			}
			if m.Kind == chat.Edited && m.Sender.ID != app.person(d.self, d.Sender).ID {
				t.Errorf("another person's edit counts as %v's", m.Sender)
			}
		}
	})
}
