package github_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"parley/internal/surface"
	gh "parley/test/githubtest"
	"parley/test/surfacetest"
)

func TestADDR8OnlyTheAppsOwnerAndListedAccountsAreServed(t *testing.T) {
	cases := map[string]struct {
		foreign  bool
		accounts []string
		served   bool
	}{
		"the owner":                   {served: true},
		"the owner, with others":      {accounts: []string{"other"}, served: true},
		"a stranger":                  {foreign: true},
		"a stranger, with others":     {foreign: true, accounts: []string{"acme-labs", "7"}},
		"an account listed by login":  {foreign: true, accounts: []string{"ACME"}, served: true},
		"an account listed by its id": {foreign: true, accounts: []string{"70"}, served: true},
	}
	for name, c := range cases {
		surfacetest.Bubble(t, func(t *testing.T) {
			w, since := newWorld(t), time.Now()
			w.Foreign, w.app.Accounts = c.foreign, c.accounts
			sink := surfacetest.Listen(t, w.app)

			// The first delivery fails, so it comes by the sweep.
			w.To = http.NotFoundHandler()
			issue := w.Open(gh.Issue{By: gh.Ana, Body: "@echo hello"})
			w.To = w.app.Handler()
			if err := w.app.CatchUp(t.Context(), since, nil, nil); err != nil {
				t.Fatal(err)
			}
			w.Say(gh.Ana, issue, "@echo again")
			w.Push(gh.Ana, "trunk")
			want := 0
			if c.served {
				want = 2
			}
			if got := sink.Take(); len(got) != want || len(sink.Occurrences) != want {
				t.Errorf("%s: %d messages and %d events, want %d", name, len(got), len(sink.Occurrences), want)
			}

			_, err := w.app.IssueToken(t.Context(), w.Options.URL+"/"+gh.Repository, true)
			if lent := len(w.GitTokens()) > 0; lent != c.served || !lent && surface.Classify(err).Fault != surface.Gone {
				t.Errorf("%s: tokens %q were lent, with %v", name, w.GitTokens(), err)
			}
			found, err := w.app.Check(t.Context(), nil)
			if err != nil || strings.Contains(found, "ignored: acme") == c.served {
				t.Errorf("%s: doctor says %q, %v", name, found, err)
			}
		})
	}
}

func comment(repository string) []byte {
	return []byte(`{"action":"created","repository":` + repository + `,"issue":{"number":1},"comment":{"id":1}}`)
}

func TestADDR8ALoginCannotPassForAListedID(t *testing.T) {
	listening(t, func(t *testing.T, w world, sink *surfacetest.Sink) {
		w.app.Accounts = []string{"123"}
		w.Send("issue_comment", comment(`{"full_name":"123/app","owner":{"id":5,"login":"123"}}`))
		w.Send("issue_comment", comment(`{"full_name":"acme/app"}`))
		if got := sink.Take(); len(got) > 0 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestROOM7ARepositoryThatDoesNotSayWhatItIsIsPrivateAndGuarded(t *testing.T) {
	listening(t, func(t *testing.T, w world, sink *surfacetest.Sink) {
		w.Send("issue_comment", comment(`{"full_name":"acme/app","owner":{"id":70,"login":"acme"}}`))
		if m := sink.Take()[0]; !m.Place.Private || !m.Public {
			t.Errorf("got %+v", m)
		}
	})
}
