package config_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/internal/app/config"
	"parley/internal/gateway/git"
)

func TestREPO1AnEntryWithAStarIsAPattern(t *testing.T) {
	dir := t.TempDir()
	c, err := config.Load(save(t, filepath.Join(dir, "parley.yaml"), `agents:
  mixed:
    runtime: claude
    repos:
      - https://git.example/team/app.git
      - https://bot:hunter2@git.example/team/*
  only: {runtime: claude, repos: [{url: "git@git.example:team/svc-*.git", branch: next}, bare/*]}
`), getenv)
	if err != nil {
		t.Fatal(err)
	}
	mixed, only := c.Agents[0], c.Agents[1]
	if !slices.Equal(mixed.Repos, []git.Repo{{URL: "https://git.example/team/app.git", Dir: "app"}}) || only.Repos != nil {
		t.Errorf("their repositories are %+v and %+v", mixed.Repos, only.Repos)
	}
	want := []git.Repo{
		{URL: "https://git.example/team/*", User: "bot", Token: "hunter2"},
		{URL: "git@git.example:team/svc-*.git", Branch: "next"},
		{URL: "file://" + dir + "/bare/*"},
	}
	if got := slices.Concat(mixed.RepoPatterns, only.RepoPatterns); !slices.Equal(got, want) {
		t.Errorf("their patterns are %+v", got)
	}
	if !slices.Contains(c.Secrets(), "hunter2") || !slices.Contains(only.Network, "registries") {
		t.Errorf("a pattern's token is not masked, or its agent's network is %v", only.Network)
	}
}

func TestREPO1AWrongPatternIsRefusedWithItsCause(t *testing.T) {
	for repos, want := range map[string]string{
		`["https://*.example/team/app"]`:                  "a * can stand only in the path",
		`["ssh://git@*/team/app"]`:                        "a * can stand only in the path",
		`["git@*.example:team/app"]`:                      "that is not a repository's address",
		`["https://h/team/**"]`:                           "a * stands for one name",
		`[{url: "https://h/team/*", dir: x}]`:             "a pattern has no `dir`",
		`["https://h/team/*", "https://h/team/*.git"]`:    "it is listed twice",
		`[{url: "https://h/app", dir: .}, "https://h/*"]`: "no repository can be the working tree itself",
	} {
		content := "agents: {echo: {runtime: claude, repos: " + repos + "}}"
		_, err := config.Load(save(t, filepath.Join(t.TempDir(), "parley.yaml"), content), getenv)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", repos, err, want)
		}
	}
}
