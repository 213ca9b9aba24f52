package model_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/event"
	"parley/internal/gateway/model"
	"parley/test/scripted"
)

const token = "placeholder-token"

var paths = map[model.Provider]string{model.Anthropic: "/v1/messages", model.OpenAI: "/responses"}

type rig struct {
	*testing.T
	provider *scripted.Server
	gateway  *model.Proxy
	url      string
	settings model.Settings
	grant    model.Grant
	metered  chan model.Call
}

func each(t *testing.T, f func(r *rig, path string)) {
	for provider, path := range paths {
		t.Run(string(provider), func(t *testing.T) {
			r := &rig{
				T: t, provider: scripted.New(scripted.Obey), gateway: model.New(token, &http.Transport{}),
				metered: make(chan model.Call, 9),
			}
			defer r.provider.Close()
			server := httptest.NewServer(r.gateway)
			defer server.Close()
			r.url = server.URL
			r.settings = model.Settings{Provider: provider, APIKey: scripted.Key, BaseURL: r.provider.URL}
			if provider == model.OpenAI {
				r.settings.BaseURL += "/v1"
			}
			r.grant = model.Grant{
				Login: model.NewLogin(r.settings),
				Admit: func(context.Context) error { return nil },
				Meter: func(c model.Call) { r.metered <- c },
			}
			f(r, path)
		})
	}
}

func (r *rig) open(path, key, body string) (*http.Response, error) {
	req, _ := http.NewRequest(http.MethodPost, r.url+path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+key)
	return http.DefaultClient.Do(req)
}

func (r *rig) want(path, key, body string, status int, text string) string {
	r.Helper()
	resp, err := r.open(path, key, body)
	if err != nil {
		r.Fatal(err)
	}
	defer resp.Body.Close()
	got, _ := io.ReadAll(resp.Body)
	if resp.StatusCode != status || !strings.Contains(string(got), text) {
		r.Errorf("%s %.90s: got %d %s, want %d with %q", path, body, resp.StatusCode, got, status, text)
	}
	return string(got)
}

func asking(orders string) string {
	return fmt.Sprintf(`{"model":"m","stream":true,"messages":[{"role":"user","content":%q}]}`, orders)
}

func TestAUTH1TheLoginPaysOnlyDuringATurnAndOnlyForInference(t *testing.T) {
	each(t, func(r *rig, path string) {
		hello := asking("{{say hello}}")
		r.want(path, token, hello, 400, "no turn is running")
		revoke := r.gateway.Grant(r.grant)
		r.want(path, "another-sandbox", hello, 401, "token")
		others := []string{"/v1/files", "/v1/messages/batches", path + "/../organizations", "/responses/resp_1"}
		for _, other := range others {
			r.want(other, token, hello, 404, "only inference")
		}
		r.want(path, token, hello, 200, "hello")
		c := <-r.metered
		if c.Status != 200 || c.Model != "m" || c.Tokens != (event.Tokens{Input: 100, CacheRead: 40, Output: 20}) {
			r.Errorf("metered %+v", c)
		}
		revoke()
		r.want(path, token, hello, 400, "no turn is running")

		r.grant.Admit = func(context.Context) error { return errors.New("the budget is spent") }
		defer r.gateway.Grant(r.grant)()
		r.want(path, token, hello, 400, "the budget is spent")
		calls := r.provider.Requests()
		if len(calls) != 1 || calls[0].Key != scripted.Key || len(r.metered) != 0 {
			r.Errorf("the provider had %+v", calls)
		}
	})
}

func TestAUTH3TheKeyNeverComesBack(t *testing.T) {
	each(t, func(r *rig, path string) {
		defer r.gateway.Grant(r.grant)()
		for status, text := range map[int]string{400: "[secret]", 401: "refused the login", 500: "[secret]"} {
			got := r.want(path, token, asking(fmt.Sprintf("{{fail %d}}", status)), status, text)
			if strings.Contains(got, scripted.Key) {
				r.Errorf("got %s", got)
			}
			if c := <-r.metered; c.Status != status {
				r.Errorf("metered %+v", c)
			}
		}
		r.provider.Close()
		r.want(path, token, asking(""), 502, `"the provider could not be reached"`)
		if c := <-r.metered; c.Err == nil {
			r.Errorf("metered %+v", c)
		}
	})
}

func TestTURN6TheEndOfAGrantEndsItsCalls(t *testing.T) {
	each(t, func(r *rig, path string) {
		revoke := r.gateway.Grant(r.grant)
		resp, err := r.open(path, token, asking("{{say so far}} {{hang}}"))
		if err != nil {
			r.Fatal(err)
		}
		defer resp.Body.Close()
		revoke()
		if len(r.metered) != 1 {
			r.Error("the cut call was not metered")
		}
		if _, err := io.ReadAll(resp.Body); err == nil {
			r.Error("the cut stream looked complete")
		}
	})
}

func TestLIFE1TheProviderIsNoWayToTheNetwork(t *testing.T) {
	refused := map[string][]string{
		"/v1/messages": {
			`{"tools":[{"type":"web_search_20250305"}]}`,
			`{"tools":[{"type":"web_fetch_20250910"}],"tools":[],"Tools":[]}`,
			`{"too\u006cs":[{"type":"custom","type":"code_execution_20250825"}]}`,
			`{"mcp_servers":[{"name":"x"}]}`,
			`{"messages":[{"content":[{"type":"tool_result","content":[` +
				`{"type":"image","source":{"type":"url","url":"https://e.example/x"}}]}]}]}`,
		},
		"/responses": {
			`{"tools":[{"type":"web_search"}]}`,
			`{"input":[{"type":"additional_tools","tools":[{"type":"namespace","tools":[{"type":"mcp"}]}]}]}`,
			`{"input":[{"content":[{"type":"input_image","image_url":"https://e.example/x"}]}]}`,
			`{"background":true}`,
		},
	}
	allowed := map[string]string{
		"/v1/messages": `{"tools":[{"name":"f","input_schema":{"type":"object","properties":{"url":{}}}}],` +
			`"messages":[{"content":[{"type":"tool_use","input":{"url":"https://e.example"}}]}]}`,
		"/responses": `{"background":false,"tools":[{"type":"function"}],` +
			`"input":[{"content":[{"type":"input_image","image_url":"data:image/png;base64,AA"}]}]}`,
	}
	each(t, func(r *rig, path string) {
		defer r.gateway.Grant(r.grant)()
		for _, body := range refused[path] {
			r.want(path, token, body, 400, "outside the sandbox")
		}
		r.want(path, token, "\x28\xb5\x2f\xfd", 400, "not plain JSON")
		r.want(path, token, `{"a":`+strings.Repeat("[", 2000)+strings.Repeat("]", 2000)+"}", 400, "nested")
		if calls := r.provider.Requests(); len(calls) > 0 {
			r.Errorf("the provider had %+v", calls)
		}
		r.want(path, token, allowed[path], 200, "")
	})
}

func TestAllowancesAreReadFromTheHeaders(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for name, value := range map[string]string{
			"anthropic-ratelimit-unified-5h-utilization": "0.25",
			"anthropic-ratelimit-unified-5h-reset":       "1800000000",
			"x-codex-primary-used-percent":               "25",
			"x-codex-primary-window-minutes":             "300",
			"x-codex-primary-reset-at":                   "1800000000",
		} {
			w.Header().Set(name, value)
		}
	}))
	defer provider.Close()
	each(t, func(r *rig, path string) {
		r.settings.BaseURL = provider.URL
		r.grant.Login = model.NewLogin(r.settings)
		defer r.gateway.Grant(r.grant)()
		r.want(path, token, "{}", 200, "")
		want := event.Allowance{Minutes: 300, Used: 0.25, ResetsAt: time.Unix(1800000000, 0)}
		if got := (<-r.metered).Allowances; len(got) != 1 || got[0] != want {
			r.Errorf("got %+v", got)
		}
	})
}

func TestLIFE5ACallerThatHangsUpEarlyStillPays(t *testing.T) {
	each(t, func(r *rig, path string) {
		defer r.gateway.Grant(r.grant)()
		resp, err := r.open(path, token, asking(strings.Repeat("padding ", 500)+"{{fill 4000}} {{say END}} {{hang}}"))
		if err != nil {
			r.Fatal(err)
		}
		for lines := bufio.NewScanner(resp.Body); lines.Scan() && !strings.Contains(lines.Text(), "END"); {
		}
		resp.Body.Close()
		c := <-r.metered
		if all := c.Tokens.Plus(c.Unreported); all.Input < 100 || all.Output < 1000 || all.Total() > 5000 {
			r.Errorf("it counts for %+v", all)
		}
	})
}

func TestLIFE5AnOversizedRequestIsNotSentAndAnOversizedResponseStillCounts(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(32<<20+1))
	}))
	defer provider.Close()
	each(t, func(r *rig, path string) {
		r.settings.BaseURL = provider.URL
		r.grant.Login = model.NewLogin(r.settings)
		defer r.gateway.Grant(r.grant)()
		w := httptest.NewRecorder()
		long := httptest.NewRequest(http.MethodPost, path, nil)
		long.ContentLength = 64<<20 + 1
		long.Header.Set("X-Api-Key", token)
		r.gateway.ServeHTTP(w, long)
		if !strings.Contains(w.Body.String(), "over 64 MiB") || len(r.metered) > 0 {
			r.Errorf("got %d %s", w.Code, w.Body)
		}
		r.want(path, token, asking("hello"), 502, "")
		if c := <-r.metered; !strings.Contains(fmt.Sprint(c.Err), "over 32 MiB") || c.Unreported.Input == 0 {
			r.Errorf("metered %+v", c)
		}
	})
}
