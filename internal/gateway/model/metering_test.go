package model_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"parley/internal/domain/event"
	"parley/internal/gateway/model"
)

// exchange is one call through a gateway to a provider that gives a fixed response.
type exchange struct {
	provider          model.Provider
	key               string
	request, response string
	status            int
}

func (e exchange) RoundTrip(*http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if strings.HasPrefix(e.response, "data:") {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	w.WriteHeader(e.status)
	_, err := io.WriteString(w, e.response)
	return w.Result(), err
}

func (e exchange) run() (received string, metered model.Call) {
	gateway := model.New(token, e)
	revoke := gateway.Grant(model.Grant{
		Login: model.NewLogin(model.Settings{Provider: e.provider, BaseURL: "http://provider.test", APIKey: e.key}),
		Admit: func(context.Context) error { return nil },
		Meter: func(c model.Call) { metered = c },
	})
	defer revoke()
	r := httptest.NewRequest(http.MethodPost, paths[e.provider], strings.NewReader(e.request))
	r.Header.Set("X-Api-Key", token)
	w := httptest.NewRecorder()
	gateway.ServeHTTP(w, r)
	return w.Body.String(), metered
}

func TestAUTH3APlaceholderKeyLeavesResponsesUntouched(t *testing.T) {
	const realKey = "local-7Hq2vK9w"
	const response = `{"type":"text","text":"none of the boxes is not-needed, says ` + realKey + `"}`
	masked := strings.Replace(response, realKey, "[secret]", 1)
	wants := map[string]string{"": response, "x": response, "none": response, "not-needed": response, realKey: masked}
	for provider := range paths {
		for _, status := range []int{http.StatusOK, http.StatusBadRequest} {
			for key, want := range wants {
				got, _ := exchange{provider: provider, key: key, request: "{}", response: response, status: status}.run()
				if got != want {
					t.Errorf("%s, status %d, key %q: got %s", provider, status, key, got)
				}
			}
		}
	}
}

func TestLIFE5TheMeterSeesAllThatChangesAPrice(t *testing.T) {
	const openAIUsage = `"usage":{"input_tokens":1000,"output_tokens":5,` +
		`"input_tokens_details":{"cached_tokens":300,"cache_write_tokens":600}}`
	const anthropicUsage = `"usage":{"input_tokens":100,"cache_read_input_tokens":300,"output_tokens":5,` +
		`"cache_creation_input_tokens":600,"cache_creation":{"ephemeral_1h_input_tokens":450},"speed":"fast"}`
	for name, c := range map[string]struct {
		provider          model.Provider
		request, response string
		want              model.Terms
	}{
		"cache writes": {model.OpenAI, `{}`, `{` + openAIUsage + `}`, model.Terms{}},
		"priority, streamed": {
			model.OpenAI, `{}`,
			`data: {"type":"response.completed","response":{"service_tier":"priority",` + openAIUsage + "}}\n\n",
			model.Terms{Service: model.Fast},
		},
		"priority asked for and not given": {
			model.OpenAI, `{"service_tier":"priority"}`, `{"service_tier":"default",` + openAIUsage + `}`, model.Terms{},
		},
		"a relay that does not say": {
			model.OpenAI, `{"service_tier":"ultrafast"}`, `{` + openAIUsage + `}`, model.Terms{Service: model.Ultrafast},
		},
		"an hour's cache, fast": {
			model.Anthropic, `{}`, `{"type":"message",` + anthropicUsage + `}`,
			model.Terms{Service: model.Fast, HourWrites: 450},
		},
		"a later event that leaves them out": {
			model.Anthropic, `{}`,
			`data: {"type":"message_start","message":{` + anthropicUsage + "}}\n\n" +
				`data: {"type":"message_delta","usage":{"output_tokens":5}}` + "\n\n" +
				`data: {"type":"message_stop"}` + "\n\n",
			model.Terms{Service: model.Fast, HourWrites: 450},
		},
	} {
		_, got := exchange{provider: c.provider, request: c.request, response: c.response, status: http.StatusOK}.run()
		if got.Terms != c.want || got.Tokens != (event.Tokens{Input: 100, CacheRead: 300, CacheWrite: 600, Output: 5}) {
			t.Errorf("%s: metered %+v", name, got)
		}
	}
}
