package config_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"parley/internal/app/config"
	"parley/internal/gateway/model"
	masking "parley/internal/lib/secret"
)

const providers = `providers:
  openai: {bearer: vendor-bearer-1234}
  aws: {kind: bedrock, region: us-east-1, mantle: true}
  google: {kind: vertex, region: global, project: acme-prod}
  azure: {kind: azure, base_url: "https://acme.example/", api_version: 2025-04-01-preview, models: {gpt-6.1-sol: prod}}
  local: {kind: chat, base_url: "http://localhost:11434/v1", context_window: 32000}
  second: {kind: openai, betas: false}
  proxy:
    kind: anthropic
    base_url: https://llm.example
    bearer: proxy-bearer-1234
    betas: false
    headers: {x-team: platform, X-Gate: "Bearer ${BOT}", X-Seal: written-in-place-99, X-Secret: swordfish}
`

func loadText(t *testing.T, text string) (*config.Config, error) {
	return config.Load(save(t, t.TempDir()+"/parley.yaml", text), getenv)
}

func TestMODEL1MODEL2ProvidersAreReadWithTheirSecrets(t *testing.T) {
	c, err := loadText(t, providers+"agents: {echo: {provider: [proxy, aws, anthropic], runtime: claude}}")
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(c.Agents[0].Providers()); got != "[proxy aws anthropic]" {
		t.Errorf("the agent has %s", got)
	}
	const vendorURL = "https://api.openai.com/v1"
	for _, want := range []model.Settings{
		// The environment has a key and an address for OpenAI, which neither of these two gets.
		{Provider: "openai", Kind: model.KindOpenAI, BaseURL: vendorURL, Bearer: "vendor-bearer-1234"},
		{Provider: "second", Kind: model.KindOpenAI, BaseURL: vendorURL, NoBetas: true},
		{Provider: "aws", Kind: model.KindBedrock, Region: "us-east-1", Mantle: true},
		{Provider: "google", Kind: model.KindVertex, Region: "global", Project: "acme-prod"},
		{Provider: "local", Kind: model.KindChat, BaseURL: "http://localhost:11434/v1", ContextWindow: 32000},
		{
			Provider: "azure", Kind: model.KindAzure, BaseURL: "https://acme.example", APIVersion: "2025-04-01-preview",
			Models: map[string]string{"gpt-6.1-sol": "prod"},
		},
		{
			Provider: "proxy", Kind: model.KindAnthropic, BaseURL: "https://llm.example", Bearer: "proxy-bearer-1234",
			NoBetas: true, Headers: map[string]string{
				"X-Team": "platform", "X-Gate": "Bearer xoxb-from-variable", "X-Seal": "written-in-place-99",
				"X-Secret": "swordfish",
			},
		},
	} {
		got := c.Providers[want.Provider]
		if !reflect.DeepEqual(got.Settings, want) || got.HasLogin() == (want.Provider == "second") {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	const text = "platform vendor-bearer-1234 proxy-bearer-1234 xoxb-from-variable written-in-place-99 swordfish"
	if got := masking.NewMasker(c.Secrets()...).Mask(text); got != "platform"+strings.Repeat(" [secret]", 5) {
		t.Errorf("masked, the text is %q", got)
	}
}

func TestMODEL1ABadProviderIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"x: {region: us-east-1}":                                "it has no kind",
		"antropic: {api_key: abc}":                              `did you mean "anthropic"?`,
		"x: {kind: bedrok}":                                     `did you mean "bedrock"?`,
		"anthropic: {kind: bedrock}":                            "implies its kind",
		"claude: {kind: anthropic}":                             "cannot name a provider",
		"My/Cloud: {kind: anthropic}":                           "cannot name a provider",
		"x: {kind: bedrock}":                                    "needs a region",
		"x: {kind: bedrock, region: evil.example/}":             "needs a region",
		"x: {kind: vertex, region: global}":                     "needs a project",
		"x: {kind: vertex, region: eu, project: p, api_key: k}": "vertex takes none",
		"x: {kind: chat}":                                       "needs a base_url",
		"x: {kind: openai, region: eu}":                         "only for bedrock, vertex",
		"x: {kind: openai, plans: true}":                        "take plans",
		"openai: {api_key: a, bearer: b}":                       "give either",
		"openai: {bearer: Bearer hunter22}":                     "the token alone",
		"openai: {headers: {authorization: hunter22}}":          "as `api_key` or `bearer`",
		"openai: {headers: {Host: hunter22}}":                   "sets that header for itself",
		"openai: {headers: {anthropic-beta: hunter22}}":         "sets that header for itself",
		"openai: {headers: {X Team: hunter22}}":                 "cannot name a header",
		"openai: {headers: {x-a: b, X-A: hunter22}}":            "set twice",
		`openai: {headers: {X-A: "hunter22\r\nHost: b"}}`:       "one line",
	} {
		_, err := loadText(t, "providers: {"+text+"}")
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter22") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	_, err := loadText(t, providers+"mcp: {aws: {url: \"https://mcp.example\"}}")
	if !strings.Contains(fmt.Sprint(err), "no login's name") {
		t.Errorf("a server with a provider's name: %v", err)
	}
}

func TestMODEL1MODEL7MODEL8AnAgentsProvidersAndOptionsMustSuitItsRuntime(t *testing.T) {
	const acp = "runtimes: {mine: {path: /bin/sh, provider: chat}}\n"
	for text, want := range map[string]string{
		"runtime: codex, provider: local, model: qwen":               "of the kind chat, which codex cannot speak",
		"runtime: claude, provider: [aws, azure]":                    "of the kind azure, which claude cannot speak",
		"runtime: claude, provider: awz":                             `did you mean "aws"?`,
		"runtime: claude, provider: [aws, aws]":                      "listed twice",
		"runtime: claude, provider: []":                              "the list is empty",
		"runtime: claude, provider: google, login: per_person":       "takes no API keys",
		"runtime: opencode, provider: local":                         "no default model",
		"runtime: mine":                                              "has no provider of its own",
		"runtime: claude, effort: ultra":                             "use one of: low, medium, high, xhigh, max",
		"runtime: opencode, effort: high":                            "cannot set the effort",
		"runtime: codex, cache: 1h":                                  "cannot choose how long",
		"runtime: claude, cache: 2h":                                 `did you mean "1h"?`,
		"runtime: opencode, web_search: true":                        "cannot switch on a web search",
		"runtime: claude, provider: aws, web_search: true":           "aws cannot search the web",
		"runtime: claude, provider: [aws, google], web_search: true": "<nil>",
		"runtime: codex, provider: [azure, openai], effort: ultra":   "<nil>",
		"runtime: opencode, provider: local, model: qwen":            "<nil>",
		"runtime: mine, provider: local":                             "<nil>",
		"runtime: claude, policy: [{tool: web_search, action: ask}]": "<nil>",
	} {
		_, err := loadText(t, providers+acp+"agents: {echo: {"+text+"}}")
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%s: got %v, want only %q", text, err, want)
		}
	}
}
