package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/app/resource"
	"parley/internal/runtime/claude"
	"parley/test/servertest"
)

// laptop is another machine: it has a home of its own, and knows nothing of the server's files.
type laptop struct {
	*rig
	home string
	env  []string
}

func (l laptop) command(args ...string) *exec.Cmd {
	cmd := l.server.Command(args...)
	cmd.Dir = l.home
	cmd.Env = append([]string{"HOME=" + l.home, "GORACE=atexit_sleep_ms=0"}, l.env...)
	return cmd
}

// run checks the exit status.
func (l laptop) run(status int, stdin string, args ...string) (stdout, stderr string) {
	l.Helper()
	var out, notes strings.Builder
	cmd := l.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &notes
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != status {
		l.Errorf("%.80q ended with %v, want status %d: %s", args, err, status, &notes)
	}
	return out.String(), notes.String()
}

func (l laptop) refuses(reason, stdin string, args ...string) {
	l.Helper()
	_, said := l.run(1, stdin, args...)
	l.wantText(said, reason)
}

// logIn runs `parley login`, and pastes a wrong code and then the one from the page.
func (l laptop) logIn(name string) {
	l.Helper()
	link, err := l.server.Invitation(name)
	l.must(err)
	person, err := servertest.SignIn(link, "", nil)
	l.must(err)
	var out strings.Builder
	cmd := l.command("login", l.server.URL+"/")
	cmd.Stdout = &out
	keyboard, err := cmd.StdinPipe()
	l.must(err)
	screen, err := cmd.StderrPipe()
	l.must(err)
	l.must(cmd.Start())
	for lines := bufio.NewScanner(screen); lines.Scan(); {
		if page, ok := strings.CutPrefix(strings.TrimSpace(lines.Text()), l.server.URL); ok {
			shown, err := person.Post(page)
			l.must(err)
			code := regexp.MustCompile(`value="(\w+)"`).FindStringSubmatch(shown.Get("dialog").Str)[1]
			fmt.Fprintf(keyboard, "mistyped\r\n %s \r\n", code)
			keyboard.Close()
		}
	}
	l.must(cmd.Wait())
	l.wantText(out.String(), "Signed in to "+l.server.URL+" as "+name)
}

func TestCLIENT2CLIENT3CLIENT4CLIENT5AScriptOnAnotherMachine(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{top: "users: {ana: {role: owner}}"})
	l := laptop{rig: r, home: t.TempDir()}
	l.refuses("parley login URL", "", "threads")
	l.logIn("ana")
	l.logIn("ana")
	info, err := os.Stat(filepath.Join(l.home, ".config/parley/logins.json"))
	r.must(err)
	if tokens := gjson.Get(r.parley("token", "list", "--json"), "tokens.#.user").Raw; tokens != `["ana"]` ||
		info.Mode().Perm() != 0o600 {
		t.Errorf("the server has the tokens %s, and the file the mode %v", tokens, info.Mode())
	}

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "parley_") {
			t.Error("the token went to another server")
		}
		http.NotFound(w, r)
	}))
	defer other.Close()
	laptop{r, l.home, []string{"PARLEY_URL=" + other.URL}}.refuses("not signed in to "+other.URL, "", "threads")
	l.refuses("no Parley answers", "", "login", other.URL)

	// The order is only in what is piped, and the file only on the laptop.
	r.must(os.WriteFile(filepath.Join(l.home, "notes.txt"), []byte("marigold"), 0o600))
	const order = "{{run echo agent-made > out.txt; cat /agent/turn/*/notes.txt}}\n"
	out, _ := l.run(0, order, "run", "echo", "review this", "--json", "--file", "notes.txt", "--model", "haiku")
	r.wantText(gjson.Get(out, "[state,final,usage.model]").Raw, `["answered","Output: marigold","haiku"]`)
	id := gjson.Get(out, "conversation").Str

	_, notes := l.run(0, "", "run", "echo", "--continue", id, "{{attach out.txt}}")
	r.wantText(notes, "saved parley-"+id+"/out.txt")
	out, _ = l.run(0, "", "run", "echo", "--continue", id, "--json", "--save", "parley-"+id, "{{attach out.txt}}")
	saved, err := os.ReadFile(filepath.Join(l.home, gjson.Get(out, "saved.0").Str))
	r.must(err)
	r.wantText(gjson.Get(out, "saved").Raw+string(saved), "out (2).txt", "agent-made")

	out, notes = l.run(0, "", "run", "echo", "--continue", id, "--final", "{{say See https://a.example}} {{run echo end}}")
	if out != "Output: end\n" || notes != "" {
		t.Errorf("--final printed %q, and on stderr %q", out, notes)
	}
	l.refuses("over 256 KiB", strings.Repeat("a", resource.MaxText), "run", "echo", "review this")
	l.refuses("not UTF-8", "caf\xe9", "run", "echo", "review this")
	l.refuses("no such file", "", "run", "echo", "hi", "--file", "missing")
	l.refuses("is a directory", "", "run", "echo", "hi", "--file", ".")

	for _, args := range []string{
		"login", "threads", "agents", "approvals", "audit", "usage", "environments", "users", "users set ben",
		"users invite ben", "users remove ben", "token list", "transcript " + id, "budget " + id + " 5", "stop " + id,
	} {
		l.run(0, "", strings.Fields(args)...)
	}
	out, _ = l.run(0, "!model\n", "connect", id)
	r.wantText(out, "model is haiku")
	l.run(0, "", "forget", id)

	l.run(0, "", "logout")
	r.wantText(gjson.Get(r.parley("token", "list", "--json"), "tokens").Raw, "[]")
	l.refuses("not signed in", "", "logout")
}
