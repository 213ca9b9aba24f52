package github

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/test/surfacetest"
)

// nothingThere answers each call as GitHub does for what is gone.
type nothingThere struct{}

func (nothingThere) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	http.NotFound(answer, r)
	resp := answer.Result()
	resp.Request = r
	return resp, nil
}

func FuzzADeliveryIsOfAServedRepositoryAndKeepsItsGuards(f *testing.F) {
	const (
		site    = "https://github.example"
		ownerID = 7
		post    = `{"id":3,"number":1,"user":{"id":5,"login":"ana"},"state":"open","labels":[{"name":"a"},null],` +
			`"body":"@echo ![](` + site + `/user-attachments/files/1/a.log)","line":2,"start_line":1,"path":"a",` +
			`"head":{"ref":"fix","sha":"abc","repo":{"id":2}},"base":{"ref":"trunk","repo":{"id":1}}}`
	)
	for i := range heeded {
		for _, action := range []string{"created", "opened", "edited"} {
			f.Add(uint8(i), []byte(`{"action":"`+action+`","sender":{"id":5},"changes":{"body":{}},"ref":"refs/heads/a",`+
				`"repository":{"id":1,"full_name":"acme/app","private":true,"owner":{"id":7,"login":"acme"}},`+
				`"commits":[null],"state":"failure","issue":`+post+`,"pull_request":`+post+`,"comment":`+post+`}`))
		}
	}
	options := Options{AppID: "42", PrivateKey: surfacetest.KeyPEM(), URL: site, APIURL: site + "/api/v3"}
	app := options.Open(surface.Env{Transport: nothingThere{}, Log: slog.New(slog.DiscardHandler)}).(*App)
	app.registration.Put(struct{}{}, 24*time.Hour, registration{slug: "echo", ownerID: ownerID})
	f.Fuzz(func(t *testing.T, event uint8, payload []byte) {
		sink := &surfacetest.Sink{}
		if app.take(t.Context(), sink, heeded[int(event)%len(heeded)], payload) != nil {
			return // the delivery is not acknowledged, and comes again
		}
		var said envelope
		readable := json.Unmarshal(payload, &said) == nil
		repo := said.Repository
		all := sink.Received()
		for _, o := range sink.Happenings() {
			all = append(all, o.Post)
		}
		if len(all)+len(sink.Changes()) > 0 && (!readable || repo.Owner.GetID() != ownerID) {
			t.Fatalf("another account's delivery gives %+v", all)
		}
		for _, m := range all {
			path := strings.Split(strings.TrimPrefix(m.Work.URL, site+"/"), "/")
			if len(path) != 2 || slices.Contains(path, "..") || strings.ContainsAny(m.Work.URL, "?#@ \n") {
				t.Errorf("its repository is %q", m.Work.URL)
			}
			if !m.Public && (repo.Private == nil || !*repo.Private) || m.Work.Fork && m.Work.Branch != "" {
				t.Errorf("%+v lacks a guard", m)
			}
			if m.Kind == chat.Edited && m.Sender.ID != person(said.Sender).ID {
				t.Errorf("another person's edit counts as %v's", m.Sender)
			}
		}
	})
}
