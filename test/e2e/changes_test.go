package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/test/gittest"
)

const greeter = `package greet

import "fmt"

// Hello greets someone by name.
func Hello(name string) string {
	return fmt.Sprintf("Hello, %s", name)
}
`

// withDevelop is a repository whose work starts at dev, which has a colleague's commit that trunk lacks.
func withDevelop(t *testing.T) (host *gittest.Host, repos string) {
	host = gittest.New(t)
	host.Run(fmt.Sprintf(`git clone -q -b dev . %s; cd %[1]s; mkdir -p internal/greet
		cat > internal/greet/greet.go <<'END'
%sEND
		seq 600 > numbers; git add .; git commit -qm colleague; git push -q`, t.TempDir(), greeter))
	return host, fmt.Sprintf("repos: [{url: %q, token: %s, branch: dev}]", host.URL, gittest.Token)
}

// remotely runs a command as someone on another machine does, with only an address and a token.
func (r *rig) remotely(token string, args ...string) string {
	r.Helper()
	cmd := exec.Command(r.server.Binary, args...)
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + r.TempDir(), "PARLEY_URL=" + r.server.URL, "PARLEY_TOKEN=" + token}
	said, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("parley %v: %v: %s", args, err, said)
	}
	return string(said)
}

func TestDIFF9DIFF10WorkIsTakenOverAndHandedBackWarmOrAsleep(t *testing.T) {
	t.Parallel()
	host, repos := withDevelop(t)
	r := newRig(t, claude.Name, setUp{agent: repos})
	r.slack.Unlimited()
	token := strings.TrimSpace(r.parley("token", "create"))
	root := r.ask("{{run echo one | tee mine; git add mine; git commit -qm agent; echo draft | tee -a mine new}}")
	r.settled(root)
	r.wantText(string(r.app.Posts(root)[0].Blocks), "2 files, +3 −0")
	id := r.newest()

	takeOver := func(script string) {
		dir := filepath.Join(t.TempDir(), "work")
		r.wantText(r.remotely(token, "checkout", id, dir), "on parley/"+id, host.URL)
		script = fmt.Sprintf("%s; git add .; git commit -qm person; git push -q %s", script, host.Dir)
		said, err := gittest.Shell(t, dir, script+" HEAD", "GIT_AUTHOR_NAME=Ana", "GIT_COMMITTER_NAME=Ana", "EMAIL=a@a.test")
		if err != nil {
			t.Fatalf("%v: %s", err, said)
		}
	}
	// The conversation is warm, and has never pushed.
	takeOver("grep -q draft new; echo finished >> new")
	const look = "{{run echo $(git log --format=%s; git status --porcelain; cat new); echo again | tee -a new}}"
	r.wantText(r.followUp(root, look), "Output: person agent colleague first draft finished")
	if turn := r.remotely(token, "diff", id, "--turn", "last"); !strings.HasSuffix(turn, " draft\n finished\n+again\n") {
		t.Errorf("the turn's changes are\n%s", turn)
	}

	r.must(r.server.Stop())
	r.start()
	patch := r.remotely(token, "diff", id)
	if strings.Count(patch, "diff --git") != 2 || !strings.HasSuffix(patch, "+draft\n+finished\n+again\n") {
		t.Errorf("the changes are\n%s", patch)
	}
	takeOver("true")
	r.wantText(r.followUp(root, look), "Output: person person agent colleague first draft finished again")
}
