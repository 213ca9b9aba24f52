package config_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"parley/internal/agent"
	"parley/internal/app/config"
	"parley/test/githubtest"
	"parley/test/webtest"
)

const hook = "webhook: {secret: sixteen-or-more-characters}"

// loaderOnGitHub loads the settings of an agent that has an app on GitHub.
func loaderOnGitHub(t *testing.T) func(settings string) (*config.Config, error) {
	key := githubtest.New(t, webtest.InMemory).Options.PrivateKey
	return func(settings string) (*config.Config, error) {
		text := fmt.Sprintf("agents:\n  a: {runtime: claude, github: {app_id: '42', private_key: %q, webhook_secret: s}, %s}",
			key, settings)
		return config.Load(save(t, filepath.Join(t.TempDir(), "parley.yaml"), text), getenv)
	}
}

func TestEVENT6ATriggersKeyThatCouldNotWorkIsRefused(t *testing.T) {
	load := loaderOnGitHub(t)
	for settings, want := range map[string]string{
		"triggers: {on: issue, text: x, review: true}":                      "issue events have no review",
		"triggers: {on: issue, text: x, review: false}":                     "<nil>",
		"triggers: {on: pull_request, text: x, review: true, channel: c}":   "take out channel and user",
		"triggers: {on: pull_request, text: x, check: a}":                   "pull_request events have no check",
		"triggers: {on: push, text: x, match: {a: b}}":                      "push events have no match",
		"triggers: {on: check_failed, text: x, path: a}":                    "check_failed events have no path",
		"triggers: {on: check_failed, text: x, action: a}":                  "check_failed events have no action",
		"triggers: {cron: '@daily', text: x, review: true}":                 "review",
		"triggers: {on: webhook, text: x}":                                  "the agent has no webhook",
		hook + ", triggers: {on: webhook, text: x, repository: a}":          "webhook events have no repository",
		hook + ", triggers: {on: webhook, text: x, comment: true}":          "webhook events have no comment",
		hook + ", triggers: {on: webhook, text: x, match: {a..b: c}}":       "not a field's path",
		hook + ", triggers: {on: webhook, text: x, match: {a: []}}":         "it has no pattern",
		hook + ", triggers: {on: webhook, text: x, match: {a: {b: c}}}":     "match.a",
		"webhook: {header: X-Signature}":                                    "it has no secret",
		"webhook: {secret: short}":                                          "at least 16 characters",
		"webhook: {secret: whsec_not-base64-at-all}":                        "goes on in base64",
		"webhook: {secret: sixteen-or-more-characters, header: 'X-Sign: '}": "is not a header's name",
	} {
		_, err := load(settings)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestTheKeysOfEventsAreRead(t *testing.T) {
	c, err := loaderOnGitHub(t)(hook + `, triggers: [
    {on: pull_request, review: true, text: a},
    {on: check_failed, check: "test*", branch: main, comment: true, text: b},
    {on: webhook, match: {data.code: [500, 503], ok: false}, text: c}]`)
	if err != nil {
		t.Fatal(err)
	}
	want := []agent.Reaction{
		{Kind: "pull_request", Actions: agent.Patterns{"opened"}, Run: agent.Run{Text: "a", Review: true, Comment: true}},
		{Kind: "check_failed", Checks: agent.Patterns{"test*"}, Branches: agent.Patterns{"main"},
			Run: agent.Run{Text: "b", Comment: true}},
		{Kind: "webhook", Fields: map[string]agent.Patterns{"data.code": {"500", "503"}, "ok": {"false"}},
			Run: agent.Run{Text: "c"}},
	}
	if got := c.Agents[0].Reactions; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
