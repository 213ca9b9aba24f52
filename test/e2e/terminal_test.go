package e2e

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/creack/pty"

	"parley/internal/app/server"
	"parley/internal/runtime/acp"
	"parley/internal/runtime/claude"
	"parley/test/runtimetest"
	"parley/test/servertest"
)

// typist runs `parley shell` on a terminal of its own.
type typist struct {
	rig      *rig
	cmd      *exec.Cmd
	keyboard *os.File

	mu     sync.Mutex
	screen strings.Builder
}

func (r *rig) shell(id string, env ...string) *typist {
	r.Helper()
	t := &typist{rig: r, cmd: r.server.Command("shell", id)}
	t.cmd.Env = append(t.cmd.Env, env...)
	var err error
	attributes := &syscall.SysProcAttr{Setsid: true, Setctty: true}
	t.keyboard, err = pty.StartWithAttrs(t.cmd, &pty.Winsize{Rows: 30, Cols: 200}, attributes)
	r.must(err)
	r.Cleanup(func() {
		_ = t.cmd.Process.Kill() // it has ended unless the test has failed
		t.keyboard.Close()
		if r.Failed() {
			r.Logf("the screen has:\n%s", t.shown())
		}
	})
	go io.Copy(t, t.keyboard) //nolint:errcheck // it ends with the command
	t.sees("/agent/work")
	return t
}

func (t *typist) Write(output []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.Write(output)
}

func (t *typist) shown() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.String()
}

func (t *typist) sees(text string) {
	t.rig.Helper()
	t.rig.until("the terminal shows "+text, func() bool { return strings.Contains(t.shown(), text) })
}

func (t *typist) keys(text string) {
	_, err := t.keyboard.WriteString(text)
	t.rig.must(err)
}

// run returns the words that a script prints.
func (t *typist) run(script string) string {
	t.rig.Helper()
	from := len(t.shown())
	t.keys(fmt.Sprintf(`printf '\n=begin=%%s=end=\n' "$(echo $({ %s; } 2>&1))"`+"\r", script))
	var found []string
	t.rig.until(script+" has run", func() bool {
		found = regexp.MustCompile(`\n=begin=(.*)=end=`).FindStringSubmatch(t.shown()[from:])
		return found != nil
	})
	return found[1]
}

func (t *typist) want(script, want string) {
	t.rig.Helper()
	if got := t.run(script); got != want {
		t.rig.Errorf("%s: got %q, want %q", script, got, want)
	}
}

func (t *typist) wantStatus(want int) {
	t.rig.Helper()
	err := t.cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != want {
		t.rig.Errorf("parley shell ended with %v, want the status %d", err, want)
	}
}

const withService = `warm_for: 0s
    secrets: {TEST_KEY: the-agents-own-secret}
    env: {STAGE: test}
    services:
      web:
        run: perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalPort => 3000, Listen => 5);
          print {$s->accept} "served" while 1'
        ready: cat < /dev/tcp/localhost/3000`

func TestSHELL5SHELL8AShellOnASleepingConversationIsKeptApartFromTheAgent(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{agent: withService})
	root := r.plant()
	r.sleep()
	calls := len(r.model.Requests())

	shell := r.shell(r.newest())
	shell.want("cat file - < /dev/tcp/localhost/3000; echo ' '$STAGE; stty size < /dev/tty", "planted served test 30 200")
	shell.want("echo typed > by-hand", "")
	if len(r.model.Requests()) != calls {
		t.Error("the waking called the model")
	}
	r.must(pty.Setsize(shell.keyboard, &pty.Winsize{Rows: 40, Cols: 150}))
	r.until("the shell has the new size", func() bool { return shell.run("stty size < /dev/tty") == "40 150" })
	shell.keys("yes flood | tr f F\r")
	shell.sees("Flood")
	shell.keys("\x03")
	shell.sees("^C")
	shell.want("echo $?", "130")

	// The agent starts in the same sandbox, and has its attachment, memory and token there while it is paused.
	asked := r.reply(ana, root, "{{run cat by-hand; env > ~/.env; env > /tmp/env; touch running}} {{pause}}")
	r.until("the agent has run", func() bool { return shell.run("ls running") == "running" })
	shell.want(`grep -rlsE 'parley-[A-Z2-7]{26}|agents-own|attached|marigold' /proc/[0-9]*/environ ~ /tmp /agent/turn`, "")
	shell.want(`ls -A ~ /agent/login; cat /proc/[0-9]*/comm | grep -c -e claude -e perl`,
		"ls: cannot access '/agent/login': No such file or directory /agent/home: 0")
	shell.want(`for at in model/v1/messages tools; do curl -so /dev/null -w '%{http_code} ' -d {} $http_proxy/$at; done`,
		"401 403")
	r.model.Resume()
	r.wantText(strings.Join(r.settled(asked), "\n"), "opened a terminal", "typed")
	shell.keys("exit 7\r")
	shell.wantStatus(7)

	shell = r.shell(r.newest())
	r.command(root, "!restart")
	shell.wantStatus(1)
	shell.sees("the sandbox was stopped")

	piped := r.server.Command("shell", r.newest())
	piped.Stdin = strings.NewReader("true\ntr a-z A-Z < by-hand") // its last line has no end
	output, err := piped.Output()
	r.must(err)
	r.wantText(string(output), "TYPED")
}

// opencode has a server on the localhost that a terminal shares. Its settings there have the sandbox's token.
func TestSHELL5ATerminalCannotUseTheRuntimesOwnServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, acp.OpenCodeRelease.Name, setUp{})
	r.plant()
	shell := r.shell(r.newest())
	shell.want(`for port in $(awk '$4 == "0A" {print substr($2, 10)}' /proc/net/tcp); do `+
		`[ $((16#$port)) = ${http_proxy##*:} ] || `+
		`curl -so /dev/null -w '%{http_code} ' --noproxy '*' 127.0.0.1:$((16#$port))/config; done`, "401")
}

func TestSHELL9AnyNodeServesAVisit(t *testing.T) {
	t.Parallel()
	first := newRig(t, claude.Name, setUp{top: shares(t) + operators})
	root := first.plant()
	second := first.another()
	first.must(second.server.Start())
	id := first.newest()

	token := strings.TrimSpace(first.parley("token", "create", "--user", "ben"))
	remote := []string{"PARLEY_URL=" + second.server.URL, "PARLEY_TOKEN=" + token}
	for _, env := range [][]string{nil, remote} {
		shell := second.shell(id, env...)
		shell.want("cat file; echo typed >> by-hand", "planted")
		shell.keys("exit 2\r")
		shell.wantStatus(2)
	}
	link, err := second.server.Invitation("ben")
	first.must(err)
	reader, err := servertest.SignIn(link, "", nil)
	first.must(err)
	reader.URL = second.server.URL
	content, err := reader.Get("/threads/" + id + "/file?path=by-hand")
	first.must(err)
	first.wantText(content, "typed\ntyped")
	first.followUp(root, "{{run "+serveByHand+" until curl -s localhost:8000; do sleep 0.1; done}}")
	first.wantText(second.previewed(reader, id, 8000), "By hand")
	if copies, _ := filepath.Glob(filepath.Join(second.server.Dir, "data/conversations/*")); len(copies) > 0 {
		t.Errorf("the second node has taken the conversation: %v", copies)
	}

	first.command(root, "!restart")
	first.must(first.server.Stop())
	shell := second.shell(id, remote...)
	shell.want("cat by-hand", "typed typed")
}

// typeLine pastes a line, and presses Enter. chromedp's keys would come twice, since it sends a character even for a
// key that the page has dealt with.
func (b *browser) typeLine(line string) {
	b.eval(fmt.Sprintf(`(data => { data.setData('text/plain', %q); `+
		`document.activeElement.dispatchEvent(new ClipboardEvent('paste', {clipboardData: data})) })`+
		`(new DataTransfer)`, line))
	b.keys("\r")
}

// useTheTerminalAndTheFiles is a part of the workbench's journey, and begins on one of the conversation's pages.
func useTheTerminalAndTheFiles(b *browser, r *rig, root message) {
	at := b.eval("location.origin") + "/threads/" + r.newest()
	b.click(".page-tabs [href$=terminal]")
	b.sees("parley runtimes install xterm")

	installed := filepath.Join(runtimetest.Program(r, server.Xterm[0]), "../../..")
	r.must(os.Symlink(installed, server.RuntimesDir(filepath.Join(r.server.Dir, "data"))))
	b.open(at + "/terminal")
	b.look("terminal-offer")
	b.tabTo("[data-connect]")
	b.keys("\r")
	b.sees("/agent/work")
	b.typeLine("sed -i s/Sundays/holidays/ web/main.js; " +
		"until curl -s localhost:5173/main.js | grep -o 'Open on h[a-z]*'; do sleep 0.1; done")
	b.sees("Open on holidays")
	r.until("the thread is told", func() bool { return strings.Contains(fmt.Sprint(r.app.Posts(root)), "a terminal") })
	b.typeLine(`mkdir src; printf 'package main\n\n// ` + hostile + `\nfunc main() {\n\tprintln("hi")\n}\n' > src/main.go`)
	b.typeLine(`ls --color; printf '\e[38;2;1;200;3m%s\e[m\n' true-colour; echo waits$((6*7)); sleep 1000`)
	b.sees("waits42")
	b.until(`[...document.querySelectorAll('.xterm-rows span')].some(e => getComputedStyle(e).color === 'rgb(1, 200, 3)')`)
	b.do(chromedp.KeyEvent("c", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	b.sees("^C")
	b.look("terminal")
	b.do(chromedp.EmulateViewport(900, 500))
	b.typeLine("clear; while sleep .1; do echo rows=$(stty size); done")
	b.until(`document.querySelector('.xterm-rows').children.length < 30 && ` +
		`document.body.innerText.includes('rows=' + document.querySelector('.xterm-rows').children.length + ' ')`)

	// Leaving the page drops the connection, and the loop with it.
	b.open(at + "/files?path=src/main.go")
	b.has(".source .t-kd")
	b.look("files")
	r.until("the terminal has closed", func() bool { return strings.Contains(r.parley("audit"), "closed after") })
	b.open(at + "/files")
	b.look("files-folder")
}
