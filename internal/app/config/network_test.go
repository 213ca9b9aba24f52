package config_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/internal/app/config"
	"parley/internal/gateway/egress"
)

func loadAgentWith(t *testing.T, keys string) (*config.Config, error) {
	text := "agents:\n  echo:\n    runtime: claude\n    " + keys
	return config.Load(save(t, filepath.Join(t.TempDir(), "parley.yaml"), text), getenv)
}

func TestNET1CredentialsAreReadAndMasked(t *testing.T) {
	c, err := loadAgentWith(t, `credentials:
      - {host: NPM.example.com, bearer: "${BOT}"}
      - {host: "https://git.example:443/api/packages/acme/", user: bot, password: "pass wörd 7", write: true}
      - {host: "http://10.0.0.7:3000", header: x-api-key, value: key-3f9a1c77}`)
	if err != nil {
		t.Fatal(err)
	}
	const pair = "Ym90OnBhc3Mgd8O2cmQgNw=="
	want := []egress.Credential{
		{Host: "npm.example.com", Header: "Authorization", Value: "Bearer xoxb-from-variable"},
		{Host: "git.example", Path: "/api/packages/acme", Header: "Authorization", Value: "Basic " + pair, Write: true},
		{Host: "10.0.0.7:3000", Plain: true, Header: "X-Api-Key", Value: "key-3f9a1c77"},
	}
	if got := c.Agents[0].Credentials; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	for _, secret := range []string{"xoxb-from-variable", pair, "pass wörd 7", "key-3f9a1c77"} {
		if !slices.Contains(c.Secrets(), secret) {
			t.Errorf("%q is not masked", secret)
		}
	}
}

func TestNET1AWrongCredentialIsExplainedAndNotQuoted(t *testing.T) {
	for given, want := range map[string]string{
		`hunter2`:                                                       "write it like {host:",
		`{bearer: hunter2}`:                                             "it has no host",
		`{host: a.example}`:                                             "give either `bearer`",
		`{host: a.example, user: b}`:                                    "give either `bearer`",
		`{host: "*.example", bearer: b}`:                                "no wildcard",
		`{host: public, bearer: b}`:                                     "no wildcard",
		`{host: ftp://a.example, bearer: b}`:                            "write it like npm.example.com",
		`{host: a.example/b/../c, bearer: b}`:                           "its path may have only",
		`{host: "https://b:hunter2@a.example", bearer: b}`:              "write it like npm.example.com",
		`{host: a.example, bearer: Bearer hunter2}`:                     "give the token alone",
		`{host: a.example, bearer: hunter2, password: hunter2}`:         "give either `bearer`",
		`{host: a.example, header: Host, value: hunter2}`:               "is not a header that can carry",
		`{host: a.example, header: Key, value: "hunter2\nB: c"}`:        "give one line",
		`[{host: a.example, bearer: b}, {host: a.example/, bearer: c}]`: "a.example has a credential already",
	} {
		_, err := loadAgentWith(t, "credentials: "+given)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: %s", given, got)
		}
	}
}

func TestNET5AnAgentThatWorksOnCodeReadsTheRegistries(t *testing.T) {
	registries := []string{egress.Registries}
	for keys, want := range map[string][]string{
		"model: sonnet":                   nil,
		"setup: npm ci":                   registries,
		"repos: https://git.example/a/b":  registries,
		"repos: https://git.example/a/*":  registries,
		"setup: npm ci\n    network: []":  nil,
		"setup: a\n    network: [public]": {egress.Public},
	} {
		c, err := loadAgentWith(t, keys)
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Agents[0].Network; !slices.Equal(got, want) {
			t.Errorf("%s: %v", keys, got)
		}
	}
}
