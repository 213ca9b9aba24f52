package host

import (
	"bufio"
	"context"
	"encoding/base64"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/app/cli/interview"
	"parley/internal/app/config"
	"parley/test/githubtest"
	"parley/test/surfacetest"
	"parley/test/webtest"
)

// session is a person who answers `parley init` at a terminal, with a browser and a GitHub beside them.
type session struct {
	*testing.T
	github   *githubtest.GitHub
	registry *githubtest.Registry
	file     string
	setUp    setUp

	keyboard  *os.File
	interrupt context.CancelFunc
	ended     chan error

	mu     sync.Mutex
	screen strings.Builder
	// seen is how much of the screen has been waited for.
	seen int
}

// newSession has no configuration if existing is empty.
func newSession(t *testing.T, existing string) *session {
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", t.TempDir())
	s := &session{T: t, github: githubtest.New(t, webtest.Serve), file: filepath.Join(t.TempDir(), "parley.yaml")}
	t.Cleanup(func() { surfacetest.SkipIfUnchecked(t) })
	s.registry = s.github.Unmade()
	s.setUp.extra = map[string]string{"url": s.github.URL}
	if existing != "" {
		s.must(os.WriteFile(s.file, []byte(existing), 0o644))
	}
	return s
}

func (s *session) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *session) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.screen.Write(p)
}

func (s *session) shown() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.screen.String()
}

func (s *session) start(on string, answers ...string) {
	in, keyboard, err := os.Pipe()
	s.must(err)
	s.Cleanup(func() {
		keyboard.Close()
		in.Close()
	})
	ctx, interrupt := context.WithCancel(s.Context())
	s.keyboard, s.interrupt, s.ended = keyboard, interrupt, make(chan error, 1)
	u := s.setUp
	u.Interview = interview.Interview{Ctx: ctx, Lines: bufio.NewReader(in), Out: s}
	go func() { s.ended <- u.configure(s.file, on) }()
	s.answer(answers...)
}

func (s *session) answer(lines ...string) {
	for _, line := range lines {
		_, err := s.keyboard.WriteString(line + "\r\n")
		s.must(err)
	}
}

const patience = time.Minute

// await returns the next match on the screen.
func (s *session) await(pattern string) string {
	s.Helper()
	wanted := regexp.MustCompile(pattern)
	deadline := time.Now().Add(patience)
	for time.Now().Before(deadline) {
		rest := s.shown()[s.seen:]
		if at := wanted.FindStringIndex(rest); at != nil {
			s.seen += at[1]
			return rest[at[0]:at[1]]
		}
		time.Sleep(2 * time.Millisecond)
	}
	s.Fatalf("%q never came:\n%s", pattern, s.shown())
	return ""
}

// end waits for the command, which must fail with these words if there are any.
func (s *session) end(words ...string) {
	s.Helper()
	select {
	case err := <-s.ended:
		if (err != nil) != (len(words) > 0) {
			s.Fatalf("it ended with %v:\n%s", err, s.shown())
		}
		for _, word := range words {
			if !strings.Contains(err.Error(), word) {
				s.Errorf("the error lacks %q: %v", word, err)
			}
		}
	case <-time.After(patience):
		s.Fatalf("it did not end:\n%s", s.shown())
	}
	if strings.Contains(s.shown(), "PRIVATE KEY") || strings.Contains(s.shown(), "dummy") {
		s.Errorf("a secret was shown:\n%s", s.shown())
	}
}

// visit follows no redirect. It posts form, if there is one.
func (s *session) visit(address string, form url.Values) (status int, location, body string) {
	s.Helper()
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, address, strings.NewReader(form.Encode()))
	s.must(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := client.Do(request)
	s.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	return response.StatusCode, response.Header.Get("Location"), string(text)
}

var manifestForm = regexp.MustCompile(`method="post" action="([^"]*)".*name="manifest" value="([^"]*)"`)

// create submits the page's form, and returns the address to which GitHub sends the browser.
func (s *session) create(page string) string {
	s.Helper()
	m := manifestForm.FindStringSubmatch(page)
	if m == nil {
		s.Fatalf("there is no form in %s", page)
	}
	_, back, _ := s.visit(html.UnescapeString(m[1]), url.Values{"manifest": {html.UnescapeString(m[2])}})
	return back
}

func (s *session) createHere() (back string) {
	s.Helper()
	_, _, page := s.visit(s.await(`http://127\.0\.0\.1:\d+/[A-Z2-7]{26}`), nil)
	return s.create(page)
}

func (s *session) createElsewhere() (back string) {
	s.Helper()
	s.await(`data:text/html;base64,`)
	page, err := base64.StdEncoding.DecodeString(s.await(`^\S+`))
	s.must(err)
	return s.create(string(page))
}

func (s *session) install(page string) {
	s.Helper()
	if status, _, _ := s.visit(page, url.Values{}); status != http.StatusOK {
		s.Fatalf("%s gave %d", page, status)
	}
}

func (s *session) text() string {
	s.Helper()
	data, err := os.ReadFile(s.file)
	s.must(err)
	return string(data)
}

// saved reads the configuration, and gives its last agent.
func (s *session) saved() (*config.Config, agent.Agent) {
	s.Helper()
	cfg, err := config.Load(s.file, os.Getenv)
	s.must(err)
	return cfg, cfg.Agents[len(cfg.Agents)-1]
}

// folder lists the files beside the configuration, each with its mode.
func (s *session) folder() string {
	s.Helper()
	entries, err := os.ReadDir(filepath.Dir(s.file))
	s.must(err)
	var all []string
	for _, entry := range entries {
		info, err := entry.Info()
		s.must(err)
		all = append(all, entry.Name()+" "+info.Mode().String())
	}
	return strings.Join(all, ", ")
}

func (s *session) same(what, got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("%s:\ngot  %q\nwant %q", what, got, want)
	}
}
