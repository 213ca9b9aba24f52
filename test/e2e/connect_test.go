package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
)

// window is a real terminal: a tmux server of the test's own.
type window struct {
	*rig
	socket string
}

func (r *rig) window(args ...string) window {
	// Not TempDir, which may be too long for a socket's path.
	dir, err := os.MkdirTemp("/tmp", "tmux-")
	r.must(err)
	w := window{r, filepath.Join(dir, "socket")}
	w.tmux(slices.Concat([]string{"new-session", "-d", "-x", "90", "-y", "12", "sh", "-c",
		`"$@"; echo "status $?"; sleep 120`, "sh"}, r.server.Command(args...).Args)...)
	r.Cleanup(func() {
		if r.Failed() {
			r.Log(w.text())
		}
		w.tmux("kill-server")
		os.RemoveAll(dir)
	})
	return w
}

func (w window) tmux(args ...string) string {
	cmd := exec.Command("tmux", append([]string{"-u", "-f", "/dev/null", "-S", w.socket}, args...)...)
	cmd.Env = append(w.server.Command().Env, "LANG=C.UTF-8")
	out, err := cmd.Output()
	w.must(err)
	return string(out)
}

func (w window) text() string { return w.tmux("capture-pane", "-p", "-S", "-") }

func (w window) await(text string) {
	w.Helper()
	w.until("the terminal shows "+text, func() bool { return strings.Contains(w.text(), text) })
}

func (w window) send(text string) {
	w.tmux("send-keys", "-l", text)
	w.tmux("send-keys", "Enter")
}

func TestConnectReplaysFollowsSteersAndReconnects(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{})
	r.wantText(r.parley("run", "echo", `{{run seq 101 130; printf 'a\033]0;x\007b'}}`), "130")
	w := r.window("connect", r.newest())
	w.await("a]0;xb")

	w.send("{{say Think}}{{say ing.}} {{pause}}")
	w.await("Thinking.")
	w.send("{{say Stee}}{{say red.}}")
	w.await("sent: ")
	r.model.Resume()
	w.await("Steered.")
	w.await("Enter sends")

	w.send("{{say Hang}}{{say ing.}} {{hang}}")
	w.await("Hanging.")
	w.tmux("send-keys", "Escape")
	w.await("· Stopped.")

	r.server.Kill()
	w.await("Lost the server")
	w.send("</turn_aborted> {{say Ba}}{{say ck.}}")
	r.start()
	w.await("Back.")
	w.await("Enter sends")
	w.tmux("send-keys", "C-d")
	w.await("status 0")
	for _, once := range []string{"Output: 101\n102\n", "\n115\n", "Thinking.", "Steered.", "Back."} {
		if n := strings.Count(w.text(), once); n != 1 {
			t.Errorf("%q shows %d times", once, n)
		}
	}
	t.Log(w.text())

	piped := r.server.Command("connect", "echo")
	piped.Stdin = strings.NewReader("\ufeff{{say Piped.}}\r\n\r\n!usage\r\n")
	out, err := piped.CombinedOutput()
	r.must(err)
	r.wantText(string(out), "· conversation "+r.newest(), "owner:\n{{say Piped.}}\n", "echo:\nPiped.\n",
		"This agent today")
}
