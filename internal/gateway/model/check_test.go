package model_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"parley/internal/gateway/model"
	"parley/test/providertest"
	"parley/test/scripted"
)

func TestMODEL6ACheckIsOneRealCallOnEachKind(t *testing.T) {
	behind := scripted.New(scripted.Obey)
	defer behind.Close()
	transport := &http.Transport{DisableKeepAlives: true}
	for _, kind := range providertest.Kinds {
		provider := providertest.New(t, kind, behind)
		settings := provider.Settings()
		answered, err := model.Check(t.Context(), transport, model.NewLogin(settings), "claude-opus-5-6")
		if calls := provider.Calls(); err != nil || answered != "claude-opus-5-6" || len(calls[0].Body) > 300 {
			t.Errorf("%s: %q, %v, after %+v", kind, answered, err, calls)
		}
		settings.APIKey, settings.Bearer = "", "a-wrong-credential"
		_, err = model.Check(t.Context(), transport, model.NewLogin(settings), "claude-opus-5-6")
		if fmt.Sprint(err) != "the provider refused the key" {
			t.Errorf("%s, with a wrong key: %v", kind, err)
		}
	}
}

func TestMODEL6AFailedCheckNamesItsCause(t *testing.T) {
	refusing := func(p scripted.Problem) http.Handler {
		server := scripted.New(func(c *scripted.Call) { c.Refuse(p) })
		t.Cleanup(server.Close)
		return server.Config.Handler
	}
	page := func(status int, body string) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
	}
	for _, want := range []struct {
		provider http.Handler
		say      string
		keyWorks bool
	}{
		{provider: page(404, "<h1>Not found</h1>"), say: "no such API"},
		{provider: page(404, `{"error":{"type":"not_found_error","message":"Not Found"}}`), say: "no such API"},
		{provider: page(200, "<h1>Sign in</h1>"), say: "no such API"},
		{provider: page(302, ""), say: "no such API"},
		{provider: page(403, `{"message":"not `+scripted.Key+`"}`), say: "not permitted to call some-model"},
		{provider: refusing(scripted.Forbidden), say: "not permitted to call some-model"},
		{provider: refusing(scripted.NoCredit), say: "no credit"},
		{provider: refusing(scripted.Overloaded), say: "down or overloaded"},
		{provider: refusing(scripted.RateLimited), say: "rate-limited", keyWorks: true},
		{provider: refusing(scripted.UnknownModel), say: "no model some-model", keyWorks: true},
	} {
		server := httptest.NewServer(want.provider)
		for provider, path := range map[model.Provider]string{model.Anthropic: "", model.OpenAI: "/v1"} {
			login := model.NewLogin(model.Settings{Provider: provider, BaseURL: server.URL + path, APIKey: scripted.Key})
			_, err := model.Check(t.Context(), server.Client().Transport, login, "some-model")
			if got := fmt.Sprint(err); !strings.Contains(got, want.say) || strings.Contains(got, scripted.Key) {
				t.Errorf("%s: got %v, want %q", provider, err, want.say)
			}
			err = model.CheckKey(t.Context(), server.Client().Transport, login, "some-model")
			if (err == nil) != want.keyWorks {
				t.Errorf("%s, %q: the key's check gives %v", provider, want.say, err)
			}
		}
		server.Close()
	}
}

func TestMODEL8ASearchOpensOnlyItsOwnResults(t *testing.T) {
	for commands, want := range map[string]bool{
		`{"search_query":[{"q":"https://example.com"}]}`:                         false,
		`{"open":[{"ref_id":"turn0search3"}],"find":[{"ref_id":"turn1view0"}]}`:  false,
		`{"open":[{"ref_id":"turn0search3"},{"ref_id":"https://example.com"}]}`:  true,
		`{"find":[{"ref_id":"example.com/?q=1","pattern":"x"}]}`:                 true,
		`{"open":[{"ref_id":"turn0search3","ref\u005fid":"https://a.example"}]}`: true,
		`{"open":[{"ref_id":["https://example.com"]}]}`:                          true,
	} {
		if got := model.OpensAddress([]byte(commands)); got != want {
			t.Errorf("%s: got %t", commands, got)
		}
	}
}
