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
	// locks has a lock for each mirror's folder, which is held while the mirror is being changed.
	locks Locks
	// cleaned has the folders from which this process has removed the leftovers of an earlier one.
	cleaned sync.Map
}

// mirror is one repository's copy, with one agent's credentials.
type mirror struct {
	Repo
	dir string
	// quarantine, if set, is the folder with the objects of a push, which commands then see too.
	quarantine string
}

func (m *Mirrors) of(r Repo) mirror {
	name := fmt.Sprintf("%.10x.git", sha256.Sum256([]byte(r.URL)))
	return mirror{Repo: r, dir: filepath.Join(m.Dir, name)}
}

// inherited is what git and ssh need of the server's environment to reach a host.
var inherited = []string{
	"PATH", "HOME", "SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO",
	"http_proxy", "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY",
}

// command runs git in the mirror.
func (m mirror) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = "/"
	cmd.Env = m.environment()
	// In a session of its own, ssh has no terminal to ask at. On SIGTERM, git removes its lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 3 * time.Second
	return cmd
}

// environment leaves out the machine's git settings, with their credentials and hooks.
func (m mirror) environment() []string {
	env := []string{
		"GIT_DIR=" + m.dir,
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_TERMINAL_PROMPT=0",
		"SSH_ASKPASS_REQUIRE=never",
		"LC_ALL=C",
		"GIT_HTTP_LOW_SPEED_LIMIT=1",
		"GIT_HTTP_LOW_SPEED_TIME=120",
	}
	if m.quarantine != "" {
		env = append(env, "GIT_OBJECT_DIRECTORY="+m.quarantine)
		env = append(env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+m.dir+"/objects")
	}
	if m.Token != "" {
		// The helper answers only for this URL, so a redirect gets no token.
		const helper = `!f() { echo "username=$PARLEY_GIT_USER"; echo "password=$PARLEY_GIT_TOKEN"; }; f`
		key := "credential." + strings.TrimSuffix(m.URL, "/") + ".helper"
		env = append(env, asVariables(setting{key, helper})...)
		env = append(env, "PARLEY_GIT_USER="+cmp.Or(m.User, "x-access-token"), "PARLEY_GIT_TOKEN="+m.Token)
	}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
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
func (m mirror) head(ctx context.Context) (string, error) {
	listed, err := output(m.command(ctx, "ls-remote", "--symref", "--", m.URL, "HEAD"))
	if err != nil || listed == "" {
		return "", err
	}
	if found := headLine.FindStringSubmatch(listed); found != nil {
		return found[1], nil
	}
	return detached, nil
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
	unlock, err := m.locks.lock(ctx, mirror.dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, done := m.cleaned.LoadOrStore(mirror.dir, true); !done {
		mirror.removeLeftovers()
	}
	if err := os.MkdirAll(mirror.dir, 0o700); err != nil {
		return "", err
	}
	for _, args := range mirror.refreshSteps(head) {
		if _, err := output(mirror.command(ctx, args...)); err != nil {
			return "", err
		}
	}
	return head, nil
}

// refreshSteps gives the git commands that create the mirror, fetch into it, and point its HEAD at head.
func (m mirror) refreshSteps(head string) [][]string {
	create := []string{"init", "--quiet", "--bare", "--template="}
	fetch := []string{
		"-c", "gc.autoDetach=false", "-c", "core.fsync=all",
		"fetch", "--quiet", "--prune", "--update-shallow", "--no-write-fetch-head",
		"--", m.URL, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*",
	}
	if m.extraHead() {
		fetch = append(fetch, "+"+m.Head+":"+m.Head)
	}
	// With no default branch, HEAD is set as in a new mirror, so that it does not keep an old commit in reach.
	setHead := []string{"symbolic-ref", "--", "HEAD", cmp.Or(head, heads+"master")}
	if head == detached {
		fetch = append(fetch, "+HEAD:"+detached)
		setHead = []string{"update-ref", "--no-deref", "HEAD", detached}
	}
	return [][]string{create, fetch, setHead}
}

// extraHead reports whether Head is a ref that is mirrored only for those who work on it.
func (r Repo) extraHead() bool {
	return strings.HasPrefix(r.Head, "refs/") && !strings.HasPrefix(r.Head, heads) && ValidRef(r.Head)
}

// removeLeftovers removes what a power cut may have left: git's lock files, and the objects of pushes.
func (m mirror) removeLeftovers() {
	_ = filepath.WalkDir(m.dir, func(path string, _ fs.DirEntry, _ error) error {
		if name := filepath.Base(path); strings.HasSuffix(name, ".lock") || strings.HasPrefix(name, incoming) {
			os.RemoveAll(path)
		}
		return nil
	})
}
