package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"parley/internal/runtime/claude"
	"parley/test/forgetest"
	"parley/test/giteatest"
	gh "parley/test/githubtest"
	"parley/test/runtimetest"
	"parley/test/surfacetest"
	"parley/test/webtest"
)

// newHome is a home folder in which Claude Code is installed, so that init downloads nothing.
func newHome(t *testing.T) string {
	home := t.TempDir()
	data := filepath.Join(home, ".local/share/parley")
	if err := os.MkdirAll(data, 0o700); err != nil {
		t.Fatal(err)
	}
	pinned := filepath.Dir(filepath.Dir(runtimetest.Program(t, claude.Release)))
	if err := os.Symlink(pinned, data+"/runtimes"); err != nil {
		t.Fatal(err)
	}
	return home
}

// initRun is `parley init`, with a person at its terminal.
type initRun struct {
	*testing.T
	cmd      *exec.Cmd
	keyboard io.Writer
	// screen is a file.
	screen string
}

func startInit(t *testing.T, home string, args ...string) initRun {
	r := initRun{T: t, screen: filepath.Join(t.TempDir(), "screen")}
	r.cmd = exec.CommandContext(t.Context(), "parley", append([]string{"init"}, args...)...)
	r.cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + home, "GORACE=atexit_sleep_ms=0"}
	screen, err := os.Create(r.screen)
	r.must(err)
	defer screen.Close()
	r.cmd.Stdout, r.cmd.Stderr = screen, screen
	r.keyboard, err = r.cmd.StdinPipe()
	r.must(err)
	r.must(r.cmd.Start())
	return r
}

func (r initRun) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r initRun) answer(lines ...string) {
	r.Helper()
	_, err := io.WriteString(r.keyboard, strings.Join(lines, "\n")+"\n")
	r.must(err)
}

func (r initRun) shown() string {
	text, err := os.ReadFile(r.screen)
	r.must(err)
	return string(text)
}

func (r initRun) await(pattern string) string {
	r.Helper()
	wanted := regexp.MustCompile("(?s)" + pattern)
	deadline := time.Now().Add(patience)
	for !wanted.MatchString(r.shown()) {
		if time.Now().After(deadline) {
			r.Fatalf("%q never came:\n%s", pattern, r.shown())
		}
		time.Sleep(20 * time.Millisecond)
	}
	return wanted.FindString(r.shown())
}

// end waits for the last words, and then for the exit.
func (r initRun) end(status int, lastWords string) {
	r.Helper()
	r.await(lastWords)
	_ = r.cmd.Wait() // the status tells
	if r.cmd.ProcessState.ExitCode() != status || regexp.MustCompile(`dummy|PRIVATE KEY`).MatchString(r.shown()) {
		r.Errorf("it ended with %s, or showed a secret:\n%s", r.cmd.ProcessState, r.shown())
	}
}

func TestINIT1INIT2INIT4ABrowserMakesAndInstallsTheApp(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	begin := func(g *gh.GitHub, home string) initRun {
		r := startInit(t, home, "--surface", "github", "--set", "url="+g.URL)
		r.answer("", "", "", "https://parley.example.com", "acme", "", "ana", "1")
		return r
	}

	g := gh.New(t, webtest.Serve)
	g.Unmade()
	r := begin(g, newHome(t))
	b.open(strings.TrimSpace(r.await(`data:\S+\n`)))
	b.do(chromedp.Click("button"))
	b.until("location.pathname.endsWith('/installations/new')")
	b.do(chromedp.Click("button"))
	b.sees("Installed on acme")
	r.answer("")
	r.end(0, `\nok +github/echo +@echo\n.*Start it`)

	g = gh.New(t, webtest.Serve)
	registry := g.Unmade()
	home := newHome(t)
	r = begin(g, home)
	g.With(func() {
		registry.BeforeAnswer = func() {
			for _, signal := range []os.Signal{os.Interrupt, os.Interrupt, syscall.SIGHUP} {
				_ = r.cmd.Process.Signal(signal) // a command that has died fails the test below
				time.Sleep(100 * time.Millisecond)
			}
		}
	})
	b.open(r.await(`http://127\.0\.0\.1:\d+/[A-Z2-7]{26}`))
	b.eval("document.forms[0].submit()")
	r.end(1, "interrupted; .*parley.yaml is saved")
	key, err := os.ReadFile(filepath.Join(home, ".config/parley/echo-github-42.pem"))
	if string(key) != g.Options.PrivateKey {
		t.Errorf("the key is %.40q: %v", key, err)
	}
	surfacetest.SkipIfUnchecked(t)
}

func TestINIT3INIT7ABotOnGiteaIsSetUpAndAnotherAgentAdded(t *testing.T) {
	t.Parallel()
	server := giteatest.Start(t, giteatest.Options{})
	server.NewHost("app")
	token, home := server.App().Token, newHome(t)
	narrow := server.NewToken(giteatest.Bot, "write:repository", "read:user")

	r := startInit(t, home, "--surface", "gitea")
	r.answer("", "", "", "http://localhost:7700",
		server.URL+"/", "wrong", giteatest.WebhookSecret, giteatest.Org,
		"", narrow, "", "",
		"", token, "", "",
		"app", "acme/app", "ana", string(server.PersonID(forgetest.Ana)))
	r.end(0, `http://localhost:7700/gitea/echo/events.*check url.*lacks a scope.*is not a repository`+
		`.*\nok +gitea/echo +@echo on version.*Start it`)
	r.await(`\nok [^\n]*` + server.URL + `/acme/app`)

	// Forgejo has kept this part of Gitea's API.
	r = startInit(t, home, "--surface", "forgejo", "--set", "url="+server.URL)
	second := server.NewToken(giteatest.Bot, "write:repository", "write:issue", "read:user")
	r.answer("scout", "", "", second, giteatest.WebhookSecret, giteatest.Org, "acme/*", "")
	r.end(0, `localhost:7700/forgejo/scout/events.*\nok +forgejo/scout +@echo on version.*takes this up`)
	r.await(`\nok +gitea/echo`)
	if strings.Contains(r.shown(), second) {
		t.Errorf("the token was shown:\n%s", r.shown())
	}
}
