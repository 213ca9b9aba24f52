package git

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"parley/test/gittest"
)

// newPatternRig is a sandbox that has the host's app, and whatever on the host begins with "lib", but for lib-secret.
func newPatternRig(t *testing.T, host *gittest.Host) *rig {
	app := Repo{URL: host.URL, Token: gittest.Token, Dir: "."}
	pattern := Repo{URL: strings.TrimSuffix(host.URL, "app.git") + "lib*", Token: gittest.Token}
	r := &rig{TB: t, host: host, dir: t.TempDir(), repo: app}
	mirrors := &Mirrors{Dir: t.TempDir()}
	r.gateway = New("placeholder", []Repo{app, pattern}, mirrors)
	server := httptest.NewServer(http.StripPrefix("/git", r.gateway))
	t.Cleanup(server.Close)
	r.env = Environment([]Repo{app, pattern}, server.URL+"/git", "placeholder", "echo")
	r.tracker = Tracker{Mirrors: mirrors, Store: &memoryStore{}, Locks: &Locks{}, OwnBranch: "parley/c1", Turn: 1}
	r.current = func(url string) (Repo, error) {
		match, matched := pattern.Match(url)
		switch {
		case !matched || match.URL != url:
			t.Errorf("the gateway asks for %s", url)
			return Repo{}, ErrRepoRemoved
		case match.Dir == "lib-secret":
			return Repo{}, RefusedError("A public thread cannot use that repository.")
		}
		return match, nil
	}
	r.grant()
	return r
}

func TestGIT2_GitReachesWhatAPatternMatches(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	host.Run("for name in lib-a lib-secret lib-a/inner app-two; do git clone -q --bare . ../$name.git; done")
	site := strings.TrimSuffix(host.URL, "app.git")
	r := newPatternRig(t, host)

	r.agent("git clone -q " + site + "lib-a.git .; add one; git push -q origin HEAD:parley/c1")
	if got := host.Run("git -C ../lib-a.git log -1 --format=%s parley/c1"); got != "one" {
		t.Errorf("the branch has %q", got)
	}
	for _, alias := range []string{"git@127.0.0.1:lib-a.git", "ssh://git@127.0.0.1/lib-a", "https://127.0.0.1/lib-a/"} {
		r.agent("git ls-remote --exit-code " + alias + " parley/c1")
	}
	r.want("git ls-remote "+site+"lib-secret", "A public thread cannot use that repository.", untouched)
	r.want("git ls-remote git@127.0.0.1:app-two", "not one of this agent's repositories", untouched)
	// These go to the host itself, and so with no token.
	for _, other := range []string{"lib-a/inner.git", "lib%2da.git", "app-two.git"} {
		r.want("git ls-remote "+site+other, "could not read Username", untouched)
	}
	// A public repository's host refuses credentials that it does not know.
	host.Grants = func(string, bool) bool { return true }
	host.Before(func(request *http.Request) {
		if sent := request.Header.Get("Authorization"); sent != "" {
			t.Errorf("the host was sent %s", sent)
		}
	})
	r.agent("git ls-remote --exit-code " + site + "app-two.git trunk")
}

func TestGIT2_TheLongestBeginningDoesNotHideAnotherRepository(t *testing.T) {
	t.Parallel()
	all := entrancesOf([]Repo{
		{URL: "ssh://git@example.com:2222/acme/app.git"},
		{URL: "https://example.com/acme/web.git"},
		{URL: "https://example.com/acme/*"},
	})
	for typed, want := range map[string]string{
		"https://example.com/acme/WEB":        "https://example.com/acme/web.git",
		"https://example.com/acme/web-2.git":  "https://example.com/acme/web-2",
		"git@example.com:acme/app.git":        "ssh://git@example.com:2222/acme/app.git",
		"git@example.com:acme/app-2.git":      "https://example.com/acme/app-2",
		"ssh://git@example.com:2222/acme/web": "",
		"https://example.com/acme/*":          "",
	} {
		if got, _ := all.find(typed); got != want {
			t.Errorf("%s leads to %q, want %q", typed, got, want)
		}
	}
}
