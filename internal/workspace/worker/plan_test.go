package worker_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/gateway/egress"
	"parley/internal/lib/live"
	"parley/internal/runtime"
	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/internal/workspace/disk"
	"parley/internal/workspace/sandbox/bwrap"
	"parley/internal/workspace/worker"
	"parley/test/runtimetest"
	"parley/test/scripted"
)

// newLauncher can reach the scripted model, as model.test, and nothing else: no vendor's name is ever looked up.
func newLauncher(t *testing.T, r runtime.Runtime) *worker.Launcher {
	model := scripted.New(scripted.Obey)
	t.Cleanup(model.Close)
	boxes, err := bwrap.New()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	guard := disk.NewGuard(dir, disk.SpaceOf(dir), slog.New(slog.DiscardHandler))
	runtimes := live.Of(map[string]runtime.Runtime{"r": r})
	return &worker.Launcher{Dir: dir, Disk: guard, Sandbox: boxes, Runtimes: runtimes, Egress: egress.Options{
		Resolve: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if host != "model.test" {
				return nil, errors.New("no such host")
			}
			return []netip.Addr{netip.MustParseAddr("203.0.113.7")}, nil
		},
		Dial: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", model.Listener.Addr().String())
		},
	}}
}

func wantErased(t *testing.T, dir, text string) {
	t.Helper()
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
			t.Errorf("%s holds the login", path)
		}
		return nil
	})
}

func TestAUTH3TheRealProgramsRunOnADummyPlan(t *testing.T) {
	const account = `{"https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":"a"}}`
	const claudeLogin = `{"claudeAiOauth":{"accessToken":%q,"refreshToken":"dummy","expiresAt":%d,` +
		`"scopes":["user:inference"],"subscriptionType":"max"}}`
	const codexLogin = `{"auth_mode":"chatgpt","tokens":{"id_token":"e30.%s.c2ln","access_token":%q,` +
		`"refresh_token":"dummy","account_id":"a"},"last_refresh":%q}`
	claims := base64.RawURLEncoding.EncodeToString([]byte(account))
	for name, c := range map[string]struct {
		runtime          runtime.Runtime
		url, file, login string
	}{
		claude.Name: {
			runtime: claude.New(runtimetest.Program(t, claude.Release)),
			url:     "http://model.test",
			file:    ".credentials.json",
			login:   fmt.Sprintf(claudeLogin, scripted.Key, time.Now().AddDate(1, 0, 0).UnixMilli()),
		},
		codex.Name: {
			runtime: codex.New(runtimetest.Program(t, codex.Release)),
			url:     "http://model.test/v1",
			file:    "auth.json",
			login:   fmt.Sprintf(codexLogin, claims, scripted.Key, time.Now().UTC().Format(time.RFC3339)),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLauncher(t, c.runtime)
			plan := &worker.Plan{URL: c.url}
			plan.Login, _ = json.Marshal(map[string][]byte{c.file: []byte(c.login)})
			plan.Release = func(login []byte) error { plan.Login = login; return nil }
			spec := worker.Spec{Dir: t.TempDir(), Agent: agent.Agent{Runtime: "r"}, Plan: plan}
			var memory string
			for _, turn := range []struct{ prompt, answer string }{
				{"{{allow}} {{say marigold}}", "marigold"},
				{"{{allow}} {{recall marigold}}", "I remember."},
			} {
				w, err := l.Open(t.Context(), spec)
				if err != nil {
					t.Fatal(err)
				}
				if err := w.Start(t.Context(), worker.Model{}, runtime.Project{}, "", memory); err != nil {
					t.Fatal(err)
				}
				got := run(t, w, turn.prompt, &memory)
				if err := w.Close(); err != nil {
					t.Fatal(err)
				}
				if want := turn.answer + " 160 tokens, 0.25 of 300 minutes"; got != want || plan.Login == nil {
					t.Fatalf("got %q, want %q", got, want)
				}
				wantErased(t, l.Dir, scripted.Key)
			}
		})
	}
}

func run(t *testing.T, w *worker.Worker, prompt string, memory *string) string {
	if err := w.Session.Prompt(t.Context(), runtime.Prompt{Text: prompt}); err != nil {
		t.Error(err)
	}
	var text, tokens, allowance string
	for e := range w.Session.Events() {
		switch e := e.(type) {
		case runtime.Text:
			text += e.Text
		case runtime.Remembered:
			*memory = e.Memory
		case runtime.ModelCall:
			tokens = fmt.Sprintf(" %d tokens", e.Tokens.Total())
		case runtime.Allowances:
			for _, a := range e {
				allowance = fmt.Sprintf(", %v of %d minutes", a.Used, a.Minutes)
			}
		case runtime.Done:
			if e.Failure != nil {
				t.Error(e.Failure.Err)
			}
			return text + tokens + allowance
		}
	}
	return "no end"
}

func TestCMD7SignInAgainstStandIns(t *testing.T) {
	for name, c := range map[string]struct {
		adapt        func(string) runtime.Runtime
		script, step string
	}{
		claude.Name: {
			adapt: claude.New,
			script: `printf 'Visit:\nhttps://vendor.example/a\nPaste code here > '; read code
				echo "login-$code" > $CLAUDE_CONFIG_DIR/.credentials.json`,
			step: "https://vendor.example/a ",
		},
		codex.Name: {
			adapt: codex.New,
			script: `read a; echo '{"id":1,"result":{}}'; read a; read a
				echo '{"id":2,"result":{"verificationUrl":"https://vendor.example/a","userCode":"AB-12"}}'
				echo login-pasted > $CODEX_HOME/auth.json
				echo '{"method":"account/login/completed","params":{"success":true}}'; read a`,
			step: "https://vendor.example/a AB-12",
		},
	} {
		program := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(program, []byte("#!/bin/sh\n"+c.script), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.Chmod(program, 0o755); err != nil {
			t.Fatal(err)
		}
		l := newLauncher(t, c.adapt(program))
		var step string
		login, err := l.SignIn(t.Context(), "r", func(s runtime.SignInStep) {
			step = s.URL + " " + s.Code
			if s.Paste != nil {
				s.Paste("pasted")
			}
		})
		encoded := base64.StdEncoding.EncodeToString([]byte("login-pasted\n"))
		if err != nil || step != c.step || !bytes.Contains(login, []byte(encoded)) {
			t.Errorf("%s: got %s after %q, %v", name, login, step, err)
		}
		wantErased(t, l.Dir, "login-pasted")
	}
}

func TestCMD7TheRealSignInsGetAsFarAsTheirVendors(t *testing.T) {
	var url string
	l := newLauncher(t, claude.New(runtimetest.Program(t, claude.Release)))
	_, err := l.SignIn(t.Context(), "r", func(s runtime.SignInStep) {
		url = s.URL
		s.Paste("dummy#code")
	})
	if !strings.HasPrefix(url, "https://claude.") || err == nil {
		t.Errorf("claude: got %q, %v", url, err)
	}
	l = newLauncher(t, codex.New(runtimetest.Program(t, codex.Release)))
	_, err = l.SignIn(t.Context(), "r", func(runtime.SignInStep) {})
	if err == nil || !strings.Contains(err.Error(), "auth.openai.com") {
		t.Errorf("codex: got %v", err)
	}
}
