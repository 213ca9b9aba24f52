package server

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"parley/internal/gateway/git"
	"parley/test/gittest"
)

func TestREPO1DoctorFindsAPatternWhoseHostOrFolderIsWrong(t *testing.T) {
	host := gittest.New(t)
	web := httptest.NewServer(http.NotFoundHandler())
	check := func(url string, works bool) {
		t.Helper()
		if say, err := checkPattern(t.Context(), git.Repo{URL: url}); works != (err == nil) {
			t.Errorf("%s: got %q, %v", url, say, err)
		}
	}
	check(web.URL+"/acme/*", true)
	check("file://"+filepath.Dir(host.Dir)+"/*.git", true)
	check("file://"+t.TempDir()+"/*", false)
	web.Close()
	check(web.URL+"/acme/*", false)
}
