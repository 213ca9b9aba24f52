// Package giteatest runs a real Gitea on loopback, as a forge, an LFS store, and a registry of images and packages.
package giteatest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"parley/test/forgetest"
)

// Org is a private organisation, which owns all that the helpers make. User is its owner, and every token's.
const (
	Org  = "acme"
	User = "ada"
)

const password = "dummy-gitea-password"

// Options says how a server is reached.
type Options struct {
	// TLS makes the server speak HTTPS, with a certificate from an authority of its own.
	TLS bool
	// ByName puts localhost in the server's addresses, in place of 127.0.0.1.
	ByName bool
}

// Server is a running Gitea.
type Server struct {
	// URL is the server's root, with no slash at the end. Host is its address and port.
	URL, Host string
	// CAFile holds the authority's certificate, which any user may read. It is empty without TLS.
	CAFile string
	// Client trusts the authority, and sends no credentials.
	Client *http.Client

	t   testing.TB
	dir string
	// token is the one that the helpers use. No test is given it.
	token    string
	accounts *accounts
	org      string
}

const settings = `
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
PROTOCOL = %s
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = %[3]s/
LOCAL_ROOT_URL = %[3]s/
CERT_FILE = %[4]s/cert.pem
KEY_FILE = %[4]s/key.pem
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$32
[oauth2]
; A symmetric key spares making an RSA key at each start.
JWT_SIGNING_ALGORITHM = HS256
[indexer]
; The default indexer finds an issue only some time after it was written.
ISSUE_INDEXER_TYPE = db
[queue]
; The default queue is polled, up to 2 s apart.
TYPE = channel
[api]
MAX_RESPONSE_ITEMS = %[5]d
[git.config]
core.hooksPath = %[4]s/hooks
core.fsync = none
receive.autogc = false
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
`

// Start starts a server that lasts as long as the test. It skips the test if Gitea is not installed.
func Start(t testing.TB, o Options) *Server {
	t.Helper()
	program := find(t)
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	// Gitea cannot be handed the listener: it takes that for a restart, and ends its parent process.
	listener.Close()
	port := listener.Addr().(*net.TCPAddr).Port

	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	s := &Server{t: t, dir: t.TempDir(), Host: listener.Addr().String(), org: Org}
	s.accounts = &accounts{byName: map[forgetest.User]account{}}
	if o.ByName {
		s.Host = fmt.Sprint("localhost:", port)
	}
	s.Client = &http.Client{Transport: transport, Timeout: 3 * time.Minute}
	scheme := "http"
	if o.TLS {
		scheme = "https"
		transport.TLSClientConfig = s.makeCertificates()
	}
	s.URL = scheme + "://" + s.Host
	ini := fmt.Appendf(nil, settings, scheme, port, s.URL, s.dir, serverPage)
	must(t, os.WriteFile(filepath.Join(s.dir, "app.ini"), ini, 0o600))

	s.writeHooks(program)
	s.serve(program)
	out, err := s.command(program, "admin", "user", "create", "--admin", "--must-change-password=false",
		"--username", User, "--password", password, "--email", User+"@example.com").CombinedOutput()
	if err != nil {
		t.Fatalf("make Gitea's first user: %v\n%s", err, out)
	}
	s.token = s.Token("all")
	s.API(http.MethodPost, "/orgs", fmt.Sprintf(`{"username": %q, "visibility": "private"}`, Org))
	return s
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, append([]string{"--work-path", s.dir, "--config", s.dir + "/app.ini"}, args...)...)
	cmd.Dir = s.dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", "USER=gitea", "HOME=" + s.dir, "TMPDIR=" + s.dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	return cmd
}

// writeHooks gives every repository Gitea's git hooks, without the runs of the program that do nothing. Those are the
// ones for its own pushes, and the one that only guards refs/pull.
func (s *Server) writeHooks(program string) {
	const script = "#!/bin/sh\n[ \"$GITEA_INTERNAL_PUSH\" = true ] || exec '%s' --config '%s/app.ini' hook %s\n"
	dir := filepath.Join(s.dir, "hooks")
	must(s.t, os.Mkdir(dir, 0o700))
	for _, name := range []string{"pre-receive", "proc-receive", "post-receive"} {
		must(s.t, os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, script, program, s.dir, name), 0o700))
	}
}

// serve starts the server, and waits until it answers.
func (s *Server) serve(program string) {
	log, err := os.Create(filepath.Join(s.dir, "output"))
	must(s.t, err)
	defer log.Close()
	cmd := s.command(program, "web")
	cmd.Stdout, cmd.Stderr = log, log
	must(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // with its git processes
		_ = cmd.Wait()
		if s.t.Failed() {
			output, _ := os.ReadFile(log.Name())
			s.t.Logf("Gitea's log:\n%s", output[max(len(output)-4000, 0):])
		}
	})
	deadline := time.Now().Add(2 * time.Minute)
	for time.Now().Before(deadline) {
		if response, err := s.Client.Get(s.URL + "/api/healthz"); err == nil {
			response.Body.Close()
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	s.t.Fatal("Gitea did not start")
}

// Token makes a token with Gitea's scopes, such as read:repository, write:repository and read:package.
// It serves as a bearer token, and as User's password.
func (s *Server) Token(scopes ...string) string {
	s.t.Helper()
	list, err := json.Marshal(scopes)
	must(s.t, err)
	body := fmt.Appendf(nil, `{"name": %q, "scopes": %s}`, rand.Text(), list)
	var made struct {
		Token string `json:"sha1"`
	}
	must(s.t, json.Unmarshal(s.send(http.MethodPost, "/api/v1/users/"+User+"/tokens", password, body), &made))
	return made.Token
}

// API makes a call below /api/v1 as an administrator, which must succeed. The body and the answer are JSON.
func (s *Server) API(method, path, body string) []byte {
	s.t.Helper()
	return s.send(method, "/api/v1"+path, s.token, []byte(body))
}

func (s *Server) send(method, path, secret string, body []byte) []byte {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, bytes.NewReader(body))
	must(s.t, err)
	request.SetBasicAuth(User, secret)
	request.Header.Set("Content-Type", "application/json")
	response, err := s.Client.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(s.t, err)
	if response.StatusCode >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer
}

// find gives the project's own install.
func find(t testing.TB) string {
	for dir, _ := os.Getwd(); dir != "/"; dir = filepath.Dir(dir) {
		if found, _ := filepath.Glob(filepath.Join(dir, ".tools/gitea-*/bin/gitea")); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	t.Skip("Gitea is not installed; `make test` installs it where micromamba is on PATH")
	return ""
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
