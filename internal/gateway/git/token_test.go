package git

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"parley/test/gittest"
)

// inFrontOf serves a host at another address. Requests that divert answers do not reach it.
func inFrontOf(t *testing.T, host *gittest.Host, divert func(http.ResponseWriter, *http.Request) bool) string {
	behind, err := url.Parse(strings.TrimSuffix(host.URL, "/app.git"))
	if err != nil {
		t.Fatal(err)
	}
	relay := httputil.NewSingleHostReverseProxy(behind)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !divert(w, r) {
			relay.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL
}

func TestGIT2_AnAddressWithoutDotGitWorksOnAHostThatRedirectsIt(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	// GitLab serves git only under ".git", and redirects the first request before it asks who is calling.
	gitLab := inFrontOf(t, host, func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case strings.HasPrefix(r.URL.Path, "/app.git/"):
			return false
		case r.URL.Path == "/app/info/refs":
			http.Redirect(w, r, "/app.git/info/refs?"+r.URL.RawQuery, http.StatusMovedPermanently)
		default:
			http.NotFound(w, r)
		}
		return true
	})
	repo, _ := Repo{URL: gitLab + "/*", Token: gittest.Token}.Match(gitLab + "/app")
	r := checkedOut(t, host, &Mirrors{Dir: t.TempDir()}, repo)
	r.want("add mine; git push", "", "dev=first parley/c1=mine trunk=first v1=first")
}

func TestGIT9_AFetchOfWhatHasMovedIsNotAskedToSignIn(t *testing.T) {
	t.Parallel()
	host, mirrors := gittest.New(t), &Mirrors{Dir: t.TempDir()}
	host.Before(func(r *http.Request) {
		if len(r.Header.Values("Authorization")) != 1 {
			t.Errorf("%s comes with %d credentials", r.URL, len(r.Header.Values("Authorization")))
		}
	})
	for range 2 {
		moved := host.Run(next + "; git rev-parse HEAD")
		before := host.Requests.Load()
		tip, err := mirrors.Tip(t.Context(), Repo{URL: host.URL, Token: gittest.Token})
		if requests := host.Requests.Load() - before; err != nil || tip.Commit != moved || requests > 4 {
			t.Errorf("got %v, %v after %d requests", tip, err, requests)
		}
	}
}

func TestGIT1_TheTokenDoesNotFollowARedirectToAnotherHost(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	var hadToken atomic.Bool
	open := inFrontOf(t, host, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") != "" {
			hadToken.Store(true)
		}
		r.SetBasicAuth("anyone", gittest.Token)
		return false
	})
	// The listing is answered in place, and git's own first request is sent away.
	moving := inFrontOf(t, host, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			http.Redirect(w, r, open+r.RequestURI, http.StatusFound)
		}
		return r.Method == http.MethodGet
	})
	mirrors := &Mirrors{Dir: t.TempDir()}
	tip, err := mirrors.Tip(t.Context(), Repo{URL: moving + "/app.git", Token: gittest.Token})
	if err != nil || tip.Branch != "trunk" {
		t.Errorf("got %v, %v", tip, err)
	}
	if hadToken.Load() {
		t.Error("the other host got the token")
	}
}
