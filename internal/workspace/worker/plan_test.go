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
	return &worker.Launcher{Dir: dir, Disk: guard, Sandbox: boxes, Runtimes: live.Of(map[string]runtime.Runtime{"r": r}), Egress: egress.Options{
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
	claims := base64.RawURLEncoding.EncodeToString([]byte(`{"https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":"a"}}`))
	for name, c := range map[string]struct {
		runtime          runtime.Runtime
		url, file, login string
	}{
		claude.Name: {claude.New(runtimetest.Program(t, claude.Release)), "http://model.test", ".credentials.json", fmt.Sprintf(
			`{"claudeAiOauth":{"accessToken":%q,"refreshToken":"dummy","expiresAt":%d,"scopes":["user:inference"],"subscriptionType":"max"}}`,
			scripted.Key, time.Now().AddDate(1, 0, 0).UnixMilli())},
		codex.Name: {codex.New(runtimetest.Program(t, codex.Release)), "http://model.test/v1", "auth.json", fmt.Sprintf(
			`{"auth_mode":"chatgpt","tokens":{"id_token":"e30.%s.c2ln","access_token":%q,"refresh_token":"dummy","account_id":"a"},"last_refresh":%q}`,
			claims, scripted.Key, time.Now().UTC().Format(time.RFC3339))},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLauncher(t, c.runtime)
			plan := &worker.Plan{URL: c.url}
			plan.Login, _ = json.Marshal(map[string][]byte{c.file: []byte(c.login)})
			plan.Release = func(login []byte) error { plan.Login = login; return nil }
			spec := worker.Spec{Conversation: "c", Agent: agent.Agent{Runtime: "r"}, Plan: plan}
			var memory string
			for _, turn := range [][2]string{{"{{allow}} {{say marigold}}", "marigold"}, {"{{allow}} {{recall marigold}}", "I remember."}} {
				w, err := l.Open(t.Context(), spec)
				if err == nil {
					err = w.Start(t.Context(), "", "", memory)
				}
				if err != nil {
					t.Fatal(err)
				}
				got := run(t, w, turn[0], &memory)
				if want := turn[1] + " 160 tokens, 0.25 of 300 minutes"; errors.Join(w.Close()) != nil || got != want || plan.Login == nil {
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
		case runtime.Called:
			tokens = fmt.Sprintf(" %d tokens", e.Tokens.Total())
		case runtime.Allowed:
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
		claude.Name: {claude.New, `printf 'Visit:\nhttps://vendor.example/a\nPaste code here > '; read code; echo "login-$code" > $CLAUDE_CONFIG_DIR/.credentials.json`, "https://vendor.example/a "},
		codex.Name: {codex.New, `read a; echo '{"id":1,"result":{}}'; read a; read a
			echo '{"id":2,"result":{"verificationUrl":"https://vendor.example/a","userCode":"AB-12"}}'
			echo login-pasted > $CODEX_HOME/auth.json; echo '{"method":"account/login/completed","params":{"success":true}}'; read a`, "https://vendor.example/a AB-12"},
	} {
		program := filepath.Join(t.TempDir(), name)
		if err := errors.Join(os.WriteFile(program, []byte("#!/bin/sh\n"+c.script), 0o755), os.Chmod(program, 0o755)); err != nil {
			t.Fatal(err)
		}
		l, step := newLauncher(t, c.adapt(program)), ""
		login, err := l.SignIn(t.Context(), "r", func(s runtime.SignInStep) {
			if step = s.URL + " " + s.Code; s.Paste != nil {
				s.Paste("pasted")
			}
		})
		if err != nil || step != c.step || !bytes.Contains(login, []byte(base64.StdEncoding.EncodeToString([]byte("login-pasted\n")))) {
			t.Errorf("%s: got %s after %q, %v", name, login, step, err)
		}
		wantErased(t, l.Dir, "login-pasted")
	}
}

func TestCMD7TheRealSignInsGetAsFarAsTheirVendors(t *testing.T) {
	var url string
	_, err := newLauncher(t, claude.New(runtimetest.Program(t, claude.Release))).SignIn(t.Context(), "r", func(s runtime.SignInStep) {
		url = s.URL
		s.Paste("dummy#code")
	})
	if !strings.HasPrefix(url, "https://claude.") || err == nil {
		t.Errorf("claude: got %q, %v", url, err)
	}
	_, err = newLauncher(t, codex.New(runtimetest.Program(t, codex.Release))).SignIn(t.Context(), "r", func(runtime.SignInStep) {})
	if err == nil || !strings.Contains(err.Error(), "auth.openai.com") {
		t.Errorf("codex: got %v", err)
	}
}
