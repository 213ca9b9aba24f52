package repolist

import (
	"strings"
	"testing"

	"parley/internal/gateway/git"
)

func FuzzALinkAddsOnlyWhatThePatternCovers(f *testing.F) {
	f.Add("see _https://GitHub.com/acme/app/pull/1?x_, https://github.com/acme/../other/app and git@github.com:acme/x")
	f.Add("https://github.com@evil.test/acme/app https://github.com/acme/%2e%2e/tree/main")
	patterns := []git.Repo{{URL: "https://github.com/acme/*.git"}}
	f.Fuzz(func(t *testing.T, text string) {
		urls := Linked(patterns, text)
		if len(urls) > Max+1 {
			t.Errorf("got %d repositories", len(urls))
		}
		for _, url := range urls {
			name, covered := strings.CutPrefix(url, "https://github.com/acme/")
			if !covered || strings.ContainsAny(name, `/\%?#@: `) || Host(url) != "github.com" {
				t.Errorf("got %q", url)
			}
		}
	})
}
