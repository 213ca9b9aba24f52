package repolist

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"parley/internal/gateway/git"
	"parley/internal/store"
)

var patterns = []git.Repo{
	{URL: "https://hub.example/acme/*"},
	{URL: "https://hub.example/labs/svc-*.git"},
	{URL: "git@lab.example:team/*.git"},
	{URL: "ssh://git@lab.example:2222/team/*/*"},
}

func TestREPO3ANameMeansOneRepositoryOrIsRefusedWithItsCause(t *testing.T) {
	has := []string{"https://hub.example/docs/handbook.git", "https://hub.example/acme/web"}
	for name, want := range map[string]string{
		"acme/app":                     "https://hub.example/acme/app",
		"ACME/app.git":                 "https://hub.example/acme/app",
		"/acme/app/":                   "https://hub.example/acme/app",
		"team/app":                     "git@lab.example:team/app.git",
		"team/sub/app":                 "ssh://git@lab.example:2222/team/sub/app",
		"labs/svc-pay":                 "https://hub.example/labs/svc-pay.git",
		"hub.example/acme/app":         "https://hub.example/acme/app",
		"git@hub.example:acme/app.git": "https://hub.example/acme/app",
		"https://me:hunter2@hub.example/acme/app":    "https://hub.example/acme/app",
		"[it](https://hub.example/acme/app/pull/12)": "https://hub.example/acme/app",
		"https://lab.example/team/app":               "git@lab.example:team/app.git",
		"Handbook":                                   has[0],
		"https://hub.example/docs/handbook/issues/1": has[0],
		"web": has[1],
	} {
		if got, err := Find(patterns, has, name); got != want || err != nil {
			t.Errorf("%s: got %q, %v, want %s", name, got, err, want)
		}
	}
	const notAllowed = "is not a repository that this agent may use"
	for name, want := range map[string]string{
		"app":                                 "could be `https://hub.example/acme/app` or `git@lab.example:team/app.git`",
		"":                                    notAllowed,
		"acme/*":                              notAllowed,
		"acme/..":                             notAllowed,
		"acme/--upload-pack=x":                notAllowed,
		"https://hub.example/labs/web":        notAllowed,
		"https://hub.example:8443/acme/app":   notAllowed,
		"https://hub.example.net/acme/app":    notAllowed,
		"https://me:hunter2@other.example/a":  "that address " + notAllowed,
		"acme/" + strings.Repeat("a", 10_000): "too long",
	} {
		got, err := Find(patterns, has, name)
		if _, refused := errors.AsType[Refusal](err); !refused || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %q, %v, want %s", name, got, err, want)
		}
	}
	if got, err := Find(patterns[:1], nil, "app"); got != "https://hub.example/acme/app" {
		t.Errorf("a bare name with one pattern: got %q, %v", got, err)
	}
}

func TestREPO4ALinkLeadsToItsRepository(t *testing.T) {
	const app, team = "https://hub.example/acme/app", "git@lab.example:team/app.git"
	for text, want := range map[string]string{
		"See " + app + ".":                                     app,
		"(" + app + "), or <" + app + ".git>?":                 app,
		"[the fix](" + app + "/pull/12/files#diff-1)":          app,
		"**" + app + "** _" + app + "_ `" + app + "`":          app,
		"“" + app + "”, " + app + "。":                          app,
		app + "/blob/main/pull/x.go?plain=1#L3":                app,
		"HTTP://www.hub.example/Acme/app/commit/0a1b":          app,
		app + "_ " + app + ".js!":                              app + "_ " + app + ".js",
		"https://lab.example/team/app/-/merge_requests/3":      team,
		"https://lab.example/team/sub/app/-/issues/3":          "ssh://git@lab.example:2222/team/sub/app",
		"https://lab.example/team/sub/wiki/-/issues/3":         "ssh://git@lab.example:2222/team/sub/wiki",
		app + "/security/dependabot/4":                         app,
		"https://lab.example/team/app and " + app:              team + " " + app,
		"```\n" + app + "\n```\nhttps://lab.example/team/app":  team,
		"https://hub.example/acme https://hub.example/other/x": "",
		"https://hub.example@other.example/acme/app":           "",
		"https://other.example/?to=" + app:                     "",
		"hub.example/acme/app":                                 "",
	} {
		if got := strings.Join(Linked(patterns, text), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestREPO3REPO4WhateverIsTypedGivesOnlyAMatchingRepositoryAndASafeFolder(t *testing.T) {
	pieces := []string{
		"https://", "hub.example", "https://hub.example/acme/", "git@lab.example:", "acme", "team", "app", "/", "/", ".",
		"..", ".git", "*", "-", "_", "@", ":", " ", "#", "%2f", "\\", "\n", "pull", "```", "é", "\x00",
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, "text"), "")
		urls := Linked(patterns, text)
		if url, err := Find(patterns, nil, text); err == nil {
			urls = append(urls, url)
		}
		for _, url := range urls {
			repo, matches := Match(patterns, url)
			dir := Folder(url, []string{"app"})
			if !matches || repo.URL != url || !filepath.IsLocal(dir) || dir[0] == '.' || strings.Contains(dir, "/") {
				t.Fatalf("%q gives %q in %q", text, url, dir)
			}
		}
	})
}

func TestREPO3EachRepositoryGetsAFolderOfItsOwn(t *testing.T) {
	taken := []string{"src/lib"}
	for _, path := range []string{"acme/app", "labs/App", "x/labs/app", "acme/src", "acme/.claude"} {
		taken = append(taken, Folder("https://hub.example/"+path+".git", taken))
	}
	want := []string{"src/lib", "app", "labs-App", "labs-app-2", "acme-src", "acme-.claude"}
	if !slices.Equal(taken, want) {
		t.Errorf("got %q", taken)
	}
}

func TestREPO3ARemovedRepositoryKeepsItsFolderAndAFailedOneDoesNot(t *testing.T) {
	const app, web = "https://hub.example/acme/app", "https://hub.example/acme/web"
	list := List{}.
		With(store.AddedRepo{URL: app, Dir: "app", State: store.RepoCheckedOut}).
		With(store.AddedRepo{URL: web, Dir: "web", State: store.RepoAsked}).
		With(store.AddedRepo{URL: "git@hub.example:ACME/app.git", State: store.RepoRemoved}).
		With(store.AddedRepo{URL: web, State: store.RepoFailed})
	if got := fmt.Sprint(list.Folders(), list.Current(patterns)); got != "[app] []" {
		t.Errorf("got %s", got)
	}
}
