package git

import (
	"math/rand/v2"
	"net/url"
	"path"
	"strings"
	"testing"
)

func TestGIT1_APatternStandsForPlainNames(t *testing.T) {
	t.Parallel()
	const acme = "https://example.com/acme/"
	for _, c := range []struct{ pattern, url, want, dir string }{
		{acme + "*", acme + "app", acme + "app", "app"},
		{acme + "*", "https://Example.com/ACME/App.git/", acme + "App", "App"},
		{acme + "*", acme + ".github", acme + ".github", ".github"},
		{acme + "*.git", acme + "app", acme + "app.git", "app"},
		{acme + "svc-*", acme + "SVC-pay.js", acme + "svc-pay.js", "svc-pay.js"},
		{acme + "*/docs", acme + "web/docs", acme + "web/docs", "docs"},
		{acme + "*/*", acme + "web/app", acme + "web/app", "app"},
		{"git@example.com:acme/*", "git@example.com:acme/app.git", "git@example.com:acme/app", "app"},
		{"git@example.com:*", "git@example.com:app", "git@example.com:app", "app"},
		{"ssh://git@example.com:22/*", "ssh://git@example.com:22/app", "ssh://git@example.com:22/app", "app"},
		{"file:///srv/git/*.git", "file:///srv/git/app.git", "file:///srv/git/app.git", "app"},

		{pattern: acme + "app", url: acme + "app"},
		{pattern: acme + "svc-*", url: acme + "app"},
		{pattern: acme + "*", url: "http://example.com/acme/app"},
		{pattern: acme + "*", url: "https://exampleXcom/acme/app"},
		{pattern: acme + "*/*", url: acme + "../app"},
		{pattern: acme + "*/*", url: acme + "app.git/hooks"},
		{pattern: acme + ".*", url: acme + ".."},
		{pattern: "https://*.example.com/acme/*", url: "https://a.example.com/acme/app"},
		{pattern: "https://example.com*", url: "https://example.com.evil"},
		{pattern: "git@*:acme/*", url: "git@evil:acme/app"},
	} {
		pattern := Repo{URL: c.pattern, User: "bot", Token: "secret", Branch: "develop"}
		var want Repo
		if c.want != "" {
			want = Repo{URL: c.want, User: "bot", Token: "secret", Branch: "develop", Dir: c.dir}
		}
		if got, matched := pattern.Match(c.url); got != want || matched != (c.want != "") {
			t.Errorf("%s matches %s as %+v, %v", c.pattern, c.url, got, matched)
		}
	}
	for _, name := range []string{
		"", ".", "..", ".git", "a/b", "../b", "%2e%2e", "a%2fb", `a\b`, "a?b", "a#b", "a@b", "a:b", "a b", "a\n", "-a",
		"a.git.git", "a.GIT", "*", "~root", "\u212a", strings.Repeat("a", maxURL),
	} {
		if got, matched := (Repo{URL: acme + "*"}).Match(acme + name); matched {
			t.Errorf("%q is matched as %s", name, got.URL)
		}
	}
}

func TestGIT1_AMatchNeverLeavesItsPatternsFolder(t *testing.T) {
	t.Parallel()
	pattern := Repo{URL: "https://example.com/acme/*"}
	pieces := []string{"a", "B", "-", "_", ".", "..", ".git", "/", "%2e", "%2f", "@", ":", "?", "#", `\`, "*", "\x00"}
	random := rand.New(rand.NewPCG(15, 1))
	matches := 0
	for range 3000 {
		asked := "https://example.com/acme/"
		for range random.IntN(5) {
			asked += pieces[random.IntN(len(pieces))]
		}
		got, matched := pattern.Match(asked)
		if !matched {
			continue
		}
		matches++
		u, err := url.Parse(got.URL)
		if err != nil || u.Host != "example.com" || path.Clean(u.Path) != "/acme/"+got.Dir || !got.Is(asked) {
			t.Errorf("%q is matched as %+v", asked, got)
		}
		if again, _ := pattern.Match(got.URL); again != got {
			t.Errorf("%q is matched as %+v, and that as %+v", asked, got, again)
		}
	}
	if matches < 100 {
		t.Errorf("only %d matched", matches)
	}
}
