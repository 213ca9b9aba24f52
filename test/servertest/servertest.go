// Package servertest runs the real binary for tests, the demo and the benchmarks,
// in a folder of its own and with none of the caller's environment.
package servertest

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"parley/test/scripted"
)

// Server is an installation that can be started and stopped.
type Server struct {
	// Dir is the home folder, with the configuration and the data in it.
	Dir string
	// URL is where it listens, while it runs.
	URL string
	// Binary is the program that is run.
	Binary string
	// Env adds to each command's variables, or replaces some.
	Env []string
	// User is who each command runs as. Nil is the caller.
	User *syscall.Credential

	cmd    *exec.Cmd
	exited chan error
	log    *log
}

// New writes a configuration that uses the scripted model and then has the given text.
func New(binary, dir string, model *scripted.Server, config string) (*Server, error) {
	s := &Server{Dir: dir, Binary: binary, log: &log{}}
	config = fmt.Sprintf(`listen: 127.0.0.1:0
data_dir: data
providers:
  anthropic: {api_key: "${MODEL_KEY}", base_url: "%s"}
  openai: {api_key: "${MODEL_KEY}", base_url: "%[1]s/v1"}
%s`, model.URL, config)
	return s, os.WriteFile(s.Config(), []byte(config), 0o644)
}

// Config is the configuration's path.
func (s *Server) Config() string { return filepath.Join(s.Dir, "parley.yaml") }

// Command is a command of the binary's for this installation.
func (s *Server) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.Binary, args...)
	cmd.Env = []string{
		"PATH=/usr/bin:/bin",
		"HOME=" + s.Dir,
		"PARLEY_CONFIG=" + s.Config(),
		"MODEL_KEY=" + scripted.Key,
		"GORACE=atexit_sleep_ms=0",
	}
	cmd.Env = append(cmd.Env, s.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true, Credential: s.User}
	return cmd
}

// Start returns once the server is healthy.
func (s *Server) Start() error {
	ready := s.log.expect()
	exited := make(chan error, 1)
	cmd := s.Command("serve")
	cmd.Stderr = s.log
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { exited <- cmd.Wait() }()
	select {
	case address := <-ready:
		s.cmd = cmd
		s.exited = exited
		s.URL = "http://" + address
		return s.checkHealth()
	case err := <-exited:
		return fmt.Errorf("the server ended with %w: %s", err, s.Log())
	case <-time.After(time.Minute):
		return errors.Join(fmt.Errorf("the server is not ready: %s", s.Log()), cmd.Process.Kill())
	}
}

func (s *Server) checkHealth() error {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get(s.URL + "/healthz")
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("/healthz answered %s", resp.Status)
	}
	return nil
}

// PID is the running server's process id.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Stop ends the server in good order, if it runs.
func (s *Server) Stop() error { return s.end(syscall.SIGTERM) }

// Kill is kill -9.
func (s *Server) Kill() { _ = s.end(syscall.SIGKILL) }

func (s *Server) end(signal os.Signal) error {
	if s.cmd == nil {
		return nil
	}
	signalErr := s.cmd.Process.Signal(signal)
	s.cmd = nil
	// If the signal failed because the server had ended, its exit says why.
	exitErr := <-s.exited
	return errors.Join(signalErr, exitErr)
}

// Log is all that the server has logged, over every start.
func (s *Server) Log() string {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.log.text.String()
}

type log struct {
	mu    sync.Mutex
	text  strings.Builder
	ready chan string
}

var readyLine = regexp.MustCompile(`msg=ready listen=(\S+)`)

func (l *log) expect() <-chan string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ready = make(chan string, 1)
	return l.ready
}

func (l *log) Write(lines []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if m := readyLine.FindSubmatch(lines); m != nil {
		l.ready <- string(m[1])
	}
	return l.text.Write(lines)
}

// ClusterConfig is what a configuration needs for its server to be one node of several.
func ClusterConfig(database, snapshots string, lease time.Duration) string {
	const format = "database: %q\nsnapshots: %q\nlease: %s\nsecret_key: %s\n"
	key := strings.Repeat("A", 43) + "="
	return fmt.Sprintf(format, database, "file://"+snapshots, lease, key)
}

// Build compiles a static program into a folder.
func Build(dir, pkg string, flags ...string) (binary string, _ error) {
	binary = filepath.Join(dir, path.Base(pkg))
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", binary}, flags, []string{pkg})...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w: %s", pkg, err, out)
	}
	return binary, os.Chmod(binary, 0o755)
}
