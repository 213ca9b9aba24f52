package config_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"parley/internal/surface/gitea"
)

const giteaSecrets = "token: dummy-gitea-token, webhook_secret: dummy-hook-secret"

func TestAForgejoAccountIsReadWithItsPeopleAndTriggers(t *testing.T) {
	c, err := loadAgentWith(t, `allow: ["7@git.example.com:3000/code"]
    triggers: [{on: check_failed, text: x}, {on: pull_request, text: x, review: true}]
    forgejo: {url: "https://Git.example.com:3000/code/api/v1/", accounts: [acme, 12], `+giteaSecrets+"}")
	if err != nil {
		t.Fatal(err)
	}
	want := gitea.Options{
		On: gitea.Forgejo, URL: "https://git.example.com:3000/code", Accounts: []string{"acme", "12"},
		Token: "dummy-gitea-token", WebhookSecret: "dummy-hook-secret", CheckingTakes: gitea.CheckingTakes,
	}
	a := c.Agents[0]
	if !reflect.DeepEqual(a.Apps[0].Setup, want) || !slices.Contains(a.Allow.People, want.PersonID(7)) {
		t.Errorf("got %+v, which allows %+v", a.Apps[0].Setup, a.Allow)
	}
	if !slices.Contains(c.Secrets(), want.Token) {
		t.Error("the token is not masked")
	}
}

func TestAWrongGiteaAccountIsExplained(t *testing.T) {
	for keys, want := range map[string]string{
		"accounts: acme":                                        "it has no url",
		"url: 'https://git.example.com'":                        "it has no accounts",
		"url: 'https://git.example.com', accounts: acme/app":    "is not an account",
		"url: 'https://git.example.com', accounts: '*'":         "is not an account",
		"url: 'https://git.example.com/?tab=a', accounts: a":    "gitea.url",
		"url: 'https://a:hunter2@git.example.com', accounts: a": "gitea.url",
		"url: git.example.com, accounts: a":                     "gitea.url",
	} {
		_, err := loadAgentWith(t, "gitea: {"+keys+", "+giteaSecrets+"}")
		if said := fmt.Sprint(err); !strings.Contains(said, want) || strings.Contains(said, "hunter2") {
			t.Errorf("%s: got %v", keys, err)
		}
	}
}
