package git

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Mirrors keeps a bare copy of each repository's branches and tags.
type Mirrors struct {
	Dir string
	// turns has a channel for each mirror, which holds a value while the mirror is being changed.
	turns sync.Map
}

// mirror is one of them, with one agent's credentials.
type mirror struct {
	Repo
	dir string
	// quarantine, if set, is the folder with the objects of a push, which commands then see too.
	quarantine string
}

func (m *Mirrors) of(r Repo) mirror {
	return mirror{Repo: r, dir: filepath.Join(m.Dir, fmt.Sprintf("%.10x.git", sha256.Sum256([]byte(r.URL))))}
}

// inherited is what git and ssh need of the server's environment to reach a host.
var inherited = []string{
	"PATH", "HOME", "SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO",
	"http_proxy", "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY",
}

// command runs git in the mirror. The machine's git settings, with their credentials and hooks, play no part.
func (m mirror) command(ctx context.Context, args ...string) *exec.Cmd {
	// A helper answers only for this URL, so a redirect gets no token.
	const helper = `!f() { echo "username=$PARLEY_GIT_USER"; echo "password=$PARLEY_GIT_TOKEN"; }; f`
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Env = []string{
		"GIT_DIR=" + m.dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_TERMINAL_PROMPT=0", "SSH_ASKPASS_REQUIRE=never", "LC_ALL=C",
		"GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=120",
	}
	if m.quarantine != "" {
		cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+m.quarantine)
		cmd.Env = append(cmd.Env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+m.dir+"/objects")
	}
	if m.Token != "" {
		cmd.Env = append(cmd.Env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=credential."+strings.TrimSuffix(m.URL, "/")+".helper", "GIT_CONFIG_VALUE_0="+helper,
			"PARLEY_GIT_USER="+cmp.Or(m.User, "x-access-token"), "PARLEY_GIT_TOKEN="+m.Token)
	}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	// In a session of its own, ssh has no terminal to ask at. Asked to end, git removes its locks.
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = "/", &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}, 3*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return cmd
}

// output adds git's own words to a failure.
func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(failed.Stderr))
	}
	return string(out), err
}

var headLine = regexp.MustCompile(`(?m)^ref: (\S+)\tHEAD$`)

// detached stands in for the default branch of a repository whose HEAD is on none.
const detached = "refs/parley/head"

// head asks the repository for its default branch, which an empty one may not have.
func (m mirror) head(ctx context.Context) (ref string, err error) {
	listed, err := output(m.command(ctx, "ls-remote", "--symref", "--", m.URL, "HEAD"))
	if found := headLine.FindStringSubmatch(listed); found != nil {
		ref = found[1]
	} else if listed != "" {
		ref = detached
	}
	return ref, err
}

// Check reports whether a repository can be read.
func Check(ctx context.Context, r Repo) error {
	_, err := mirror{Repo: r, dir: os.DevNull}.head(ctx)
	return err
}

// refresh brings a mirror up to date, which also shows that these credentials may read it.
// It returns the default branch.
func (m *Mirrors) refresh(ctx context.Context, r Repo) (head string, err error) {
	mirror := m.of(r)
	head, err = mirror.head(ctx)
	if err != nil {
		return "", err
	}
	found, used := m.turns.LoadOrStore(mirror.dir, make(chan struct{}, 1))
	turn := found.(chan struct{})
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if !used {
		mirror.unlock()
	}
	steps := [][]string{
		{"init", "--quiet", "--bare", "--template="},
		{"-c", "gc.autoDetach=false", "-c", "core.fsync=all", "fetch", "--quiet", "--prune", "--update-shallow", "--no-write-fetch-head", "--", r.URL, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"},
	}
	if r.extraHead() {
		steps[1] = append(steps[1], "+"+r.Head+":"+r.Head)
	}
	if head == detached {
		steps[1] = append(steps[1], "+HEAD:"+detached)
		steps = append(steps, []string{"update-ref", "--no-deref", "HEAD", detached})
	} else {
		// With no default branch, HEAD is set as in a new mirror, so that it does not keep an old commit in reach.
		steps = append(steps, []string{"symbolic-ref", "--", "HEAD", cmp.Or(head, heads+"master")})
	}
	err = os.MkdirAll(mirror.dir, 0o700)
	for _, args := range steps {
		if err == nil {
			_, err = output(mirror.command(ctx, args...))
		}
	}
	return head, err
}

// extraHead reports whether Head is a ref that is mirrored only for those who work on it.
func (r Repo) extraHead() bool {
	return strings.HasPrefix(r.Head, "refs/") && !strings.HasPrefix(r.Head, heads) && ValidRef(r.Head)
}

// unlock removes what a power cut may have left: git's locks, and the objects of pushes.
func (m mirror) unlock() {
	_ = filepath.WalkDir(m.dir, func(path string, _ fs.DirEntry, _ error) error {
		if name := filepath.Base(path); strings.HasSuffix(name, ".lock") || strings.HasPrefix(name, incoming) {
			os.RemoveAll(path)
		}
		return nil
	})
}
