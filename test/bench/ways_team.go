package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/lib/async"
	"parley/internal/lib/secret"
	"parley/internal/store"
	"parley/test/servertest"
	"parley/test/slacktest"
)

const (
	// patience is how long any one thing may take.
	patience = time.Minute
	// betweenActs is a person's pause, in which a turn's snapshot is saved.
	betweenActs = 120 * time.Millisecond

	copySource = `git init -q -b main repo; cp -r "$(go env GOROOT)/src/$1/." repo; chmod -R u+w repo; cd repo
		git add -A; git commit -qm first; git gc -q`
)

// team is an installation whose owner is in Slack, is signed in to the console, and has the CLI and a token.
type team struct {
	bench
	inputs
	repo    string
	browser *servertest.Visitor
	token   string
	// turns counts the stand-in's turns, so that each has last words of its own.
	turns int
	// streams are the open pages' connections.
	streams []io.Closer
}

func withTeam(binary, dir string, in inputs, f func(*team) error) error {
	t := &team{inputs: in, repo: filepath.Join(dir, "repo")}
	b, done, err := install(binary, dir, setUp{
		top:   fmt.Sprintf("users: {you: {role: owner, slack: %s}}", slacktest.Ana),
		agent: fmt.Sprintf("repos: [%q], policy: [{tool: shell, command: deploy, action: ask}]", t.repo),
	})
	if err != nil {
		return err
	}
	defer done()
	t.bench = b
	if _, err := shell(context.Background(), dir, copySource, in.source); err != nil {
		return err
	}
	if err := storeConversations(filepath.Join(dir, "data"), in.conversations); err != nil {
		return err
	}
	if err := t.server.Start(); err != nil {
		return err
	}
	if err := t.signIn(); err != nil {
		return err
	}
	if _, err := t.poll("/v1/environments", "environments.0.base"); err != nil {
		return err
	}
	return f(t)
}

// storeConversations stores n conversations, a minute apart.
func storeConversations(dataDir string, n int) error {
	ctx := context.Background()
	if err := os.Mkdir(dataDir, 0o700); err != nil {
		return err
	}
	db, err := store.OpenSQLite(ctx, filepath.Join(dataDir, "parley.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	random := rand.NewZipf(rand.New(rand.NewPCG(2, 2)), 1.1, 1, 50_000)
	return db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for i := manyConversations - n; i < manyConversations; i++ {
			s := newSample(i, random)
			s.at = time.Now().Add(-time.Duration(manyConversations-i) * time.Minute)
			s.asked = fmt.Sprintf("ticket%d %s", i, s.asked)
			if err := s.add(ctx, tx); err != nil {
				return err
			}
			if err := tx.StoreTitle(ctx, s.id, secret.NewMasker()); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *team) signIn() error {
	link, err := t.server.Invitation("you")
	if err != nil {
		return err
	}
	// A preview's host is the server too.
	dial := func(_ context.Context, network, _ string) (net.Conn, error) {
		return net.Dial(network, strings.TrimPrefix(t.server.URL, "http://"))
	}
	if t.browser, err = servertest.SignIn(link, "", &http.Transport{DialContext: dial}); err != nil {
		return err
	}
	token, err := t.server.Command("token", "create", "--user", "you", "--scope", "read,write,operate,admin").Output()
	t.token = strings.TrimSpace(string(token))
	return err
}

func (t *team) closeStreams() {
	for _, stream := range t.streams {
		stream.Close()
	}
	t.streams = nil
}

func (t *team) lastLogged() string {
	log := t.server.Log()
	return log[max(len(log)-2000, 0):]
}

// page loads a page of the console.
func (t *team) page(path string) fetch { return func() (string, error) { return t.browser.Get(path) } }

// get calls the API.
func (t *team) get(path string) fetch {
	return func() (string, error) { return t.call(http.MethodGet, path, nil) }
}

// cli runs a command of the real binary.
func (t *team) cli(args ...string) fetch {
	return func() (string, error) { return output(t.server.Command(args...)) }
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("parley %s: %w: %.2000s", cmd.Args[1], err, out)
	}
	return string(out), err
}

func (t *team) call(method, path string, body []byte) (string, error) {
	req, err := http.NewRequest(method, t.server.URL+path, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + t.token}, "Content-Type": {"application/json"}}
	return respond(t.browser.Client, req)
}

// respond gives the body of a success.
func respond(client *http.Client, req *http.Request) (string, error) {
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	var body strings.Builder
	if _, err := io.Copy(&body, resp.Body); err != nil {
		return "", err
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		return "", fmt.Errorf("%s %s: %s: %.2000s", req.Method, req.URL.Path, resp.Status, body.String())
	}
	return body.String(), nil
}

// poll calls the API until its answer has a field. It is for what comes before or after a timing.
func (t *team) poll(path, field string) (string, error) {
	deadline := time.Now().Add(patience)
	for {
		answer, err := t.get(path)()
		if found := gjson.Get(answer, field); err != nil || found.Exists() {
			return found.String(), err
		}
		if time.Now().After(deadline) {
			return "", fmt.Errorf("%s never had %s: %.2000s", path, field, answer)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// screen holds what a thread has shown since it was last cleared.
type screen struct {
	mu    sync.Mutex
	text  strings.Builder
	grown chan struct{}
}

func newScreen() *screen { return &screen{grown: make(chan struct{}, 1)} }

func (s *screen) show(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text.WriteString(text)
	async.Notify(s.grown)
}

func (s *screen) Write(text []byte) (int, error) {
	s.show(string(text))
	return len(text), nil
}

func (s *screen) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text.Reset()
}

func (s *screen) shown() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// await gives all that is shown, once some words are.
func (s *screen) await(words string) (string, error) {
	timeout := time.After(patience)
	for {
		shown := s.shown()
		if strings.Contains(shown, words) {
			return shown, nil
		}
		select {
		case <-s.grown:
		case <-timeout:
			return "", fmt.Errorf("%q never came after %s", words, shown[max(len(shown)-3000, 0):])
		}
	}
}
