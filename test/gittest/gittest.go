// Package gittest is a real git host for tests: `git http-backend` on loopback, behind a token.
package gittest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Token is the password that the host takes, from any user.
const Token = "dummy-git-token-0123456789"

// Host has one repository, whose default branch is trunk. It also has the branch dev and the tag v1.
type Host struct {
	// URL is the repository's, and Dir its folder.
	URL, Dir string
	// Served counts the bytes that the host has sent.
	Served atomic.Int64
	// Requests counts the requests that it has had.
	Requests atomic.Int64
	// LFS, if set, serves the calls of Git LFS that have the token.
	LFS http.Handler
	// Grants may let other passwords in.
	Grants func(password string, write bool) bool
	// Receive, if set, serves each push that is let in, with the help of git.
	Receive func(w http.ResponseWriter, r *http.Request, git http.Handler)

	t      testing.TB
	before atomic.Pointer[func(*http.Request)]
}

var scripts atomic.Int64

// BeginScript is for a test that runs a script without Shell. See AfterScripts.
func BeginScript() { scripts.Add(1) }

// AfterScripts orders a request after all that a test did before it ran the script that sent the request. The race
// detector cannot see that order by itself, since it passes through another process.
func AfterScripts(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scripts.Load()
		next.ServeHTTP(w, r)
	})
}

// Shell runs a script in a folder, with none of this machine's git settings.
func Shell(t testing.TB, dir, script string, env ...string) (string, error) {
	BeginScript()
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append([]string{"PATH=/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}, env...)
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// New starts a host that lasts as long as the test.
func New(t testing.TB) *Host {
	root := t.TempDir()
	h := &Host{t: t, Dir: root}
	h.Run(`git init -q -b trunk seed; cd seed; echo 'Project note gamma.' | tee CLAUDE.md > AGENTS.md
		head -c 200000 /dev/urandom > blob
		git add .; git commit -qm first; git tag v1; git branch dev; git clone -q --bare . ../app.git`)
	h.Dir = filepath.Join(root, "app.git")
	git, _ := exec.LookPath("git")
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Stderr: io.Discard}
	backend.Env = []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test"}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.Requests.Add(1)
		// CGI takes no chunked request.
		body, _ := io.ReadAll(r.Body)
		if before := h.before.Load(); before != nil {
			r.Body = io.NopCloser(bytes.NewReader(body))
			(*before)(r)
		}
		if !h.admits(r) {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.ContentLength = int64(len(body))
		r.TransferEncoding = nil
		if h.LFS != nil && strings.Contains(r.URL.Path, "/info/lfs/") {
			h.LFS.ServeHTTP(w, r)
			return
		}
		if h.Receive != nil && strings.HasSuffix(r.URL.Path, "/git-receive-pack") {
			h.Receive(counted{w, &h.Served}, r, backend)
			return
		}
		backend.ServeHTTP(counted{w, &h.Served}, r)
	})
	server := httptest.NewServer(AfterScripts(handler))
	t.Cleanup(server.Close)
	h.URL = server.URL + "/app.git"
	return h
}

// Before has the host call hook on each request, which it may read, change or hold up.
func (h *Host) Before(hook func(*http.Request)) { h.before.Store(&hook) }

// HoldHistory has the host hold back each fetch of more than a branch's tip, until release or the end of the test.
func (h *Host) HoldHistory() (release func()) {
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	h.Before(func(r *http.Request) {
		body, _ := io.ReadAll(r.Body) // it is in memory
		if bytes.Contains(body, []byte("want ")) && !bytes.Contains(body, []byte("deepen 1")) {
			select {
			case <-released:
			case <-h.t.Context().Done():
			}
		}
	})
	return release
}

func (h *Host) admits(r *http.Request) bool {
	_, password, _ := r.BasicAuth()
	if password == Token {
		return true
	}
	writes := strings.Contains(r.RequestURI, "receive-pack")
	return h.Grants != nil && h.Grants(password, writes)
}

// Run runs a script in the repository, which must succeed.
func (h *Host) Run(script string) string {
	h.t.Helper()
	out, err := Shell(h.t, h.Dir, script, "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com")
	if err != nil {
		h.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return out
}

// Refs lists each ref with its commit's subject.
func (h *Host) Refs() string {
	return h.Run("git for-each-ref --format='%(refname:short)=%(subject)' | xargs")
}

type counted struct {
	http.ResponseWriter
	n *atomic.Int64
}

func (c counted) Write(p []byte) (int, error) {
	c.n.Add(int64(len(p)))
	return c.ResponseWriter.Write(p)
}
