package git

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Mirrors keeps a bare copy of each repository's branches and tags.
type Mirrors struct {
	Dir string
	// Later adds a job on this node that calls Fill. If it is nil, whoever first needs a repository waits for all of it.
	Later func(ctx context.Context, url string) error
	// Room is how many more bytes Dir's disk may take. If it is nil, the disk is not watched.
	Room func() int64

	// inUse keeps a sweep from taking a mirror between its look at the last use and the removal.
	inUse sync.Mutex
	// locks has a lock for each mirror's folder, which is held while the mirror is being changed.
	locks Locks
	// cleaned has the folders from which this process has removed the leftovers of an earlier one.
	cleaned sync.Map
	// firstFetches has a *firstFetch for each URL whose job has not ended.
	firstFetches sync.Map
	// patience and longHistory, if set, stand in for the usual ones.
	patience    time.Duration
	longHistory int64

	uploadsOnce sync.Once

	clientOnce sync.Once
	client     *http.Client
	clientErr  error
}

// mirror is one repository's copy, with one agent's credentials.
type mirror struct {
	Repo
	dir string
	// quarantine, if set, is the folder with the objects of a push, which commands then see too.
	quarantine string
	// alternates are more folders of objects.
	alternates []string
	// tipOnly is true for a tip mirror.
	tipOnly bool
	// signsInFirst has git send the token before the host asks for it, which saves a request.
	signsInFirst bool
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
	return m.run(ctx, "git", args)
}

func (m mirror) run(ctx context.Context, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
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
		"GIT_DEFAULT_REF_FORMAT=files",
		"GIT_HTTP_LOW_SPEED_LIMIT=1",
		"GIT_HTTP_LOW_SPEED_TIME=120",
	}
	if m.quarantine != "" {
		env = append(env, "GIT_OBJECT_DIRECTORY="+m.quarantine)
		env = append(env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+m.dir+"/objects")
	}
	if len(m.alternates) > 0 {
		env = append(env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+strings.Join(m.alternates, ":"))
	}
	if m.Token != "" {
		env = append(env, asVariables(m.signInSettings()...)...)
		env = append(env, "PARLEY_GIT_USER="+m.user(), "PARLEY_GIT_TOKEN="+m.Token)
	}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// signInSettings keep the token from any other address that git is redirected to.
func (m mirror) signInSettings() []setting {
	if m.signsInFirst {
		// Git would take the header along on a redirect.
		return []setting{
			{"http.extraHeader", "Authorization: Basic " + m.basicAuth()},
			{"http.followRedirects", "false"},
		}
	}
	// GitLab redirects an address without ".git" to the one with it.
	const helper = `!f() { echo "username=$PARLEY_GIT_USER"; echo "password=$PARLEY_GIT_TOKEN"; }; f`
	return []setting{
		{"credential." + m.prefix() + ".helper", helper},
		{"credential." + m.prefix() + ".git.helper", helper},
	}
}

// output adds git's own words to a failure.
func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(failed.Stderr))
	}
	return string(out), err
}
