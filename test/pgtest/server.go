package pgtest

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

//go:embed keeper.sh
var keeperScript string

// nobody runs the server when the tests run as root, which PostgreSQL refuses to be.
const nobody = 65534

// server is a PostgreSQL that listens only on a Unix socket in its private folder.
type server struct {
	dir    string
	keeper *exec.Cmd
	// lifeline is the keeper's standard input. Closing it ends the server.
	lifeline io.Closer
}

func start() (*server, error) {
	bin, err := findPrograms()
	if err != nil {
		return nil, err
	}
	// Not TMPDIR, which may be closed to other users or too long for a socket's path.
	dir, err := os.MkdirTemp("/tmp", "pgtest-")
	if err != nil {
		return nil, err
	}
	s := &server{dir: dir, keeper: exec.Command("/bin/sh", "-c", keeperScript, "pgtest", bin)}
	if err := s.launch(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

func (s *server) launch() (err error) {
	s.keeper.Dir = s.dir
	s.keeper.Env = []string{"PATH=/usr/bin:/bin"}
	// In a group of its own, the keeper survives a signal to the tests' group and can clean up.
	s.keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		s.keeper.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(s.dir, nobody, nobody); err != nil {
			return err
		}
	}
	if s.lifeline, err = s.keeper.StdinPipe(); err != nil {
		return err
	}
	output, err := s.keeper.StdoutPipe()
	if err != nil {
		return err
	}
	s.keeper.Stderr = s.keeper.Stdout
	if err := s.keeper.Start(); err != nil {
		return err
	}

	var said strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if lines.Text() == "ready" {
			return nil
		}
		said.WriteString("\n" + lines.Text())
	}
	return fmt.Errorf("%w%s", s.keeper.Wait(), said.String())
}

func (s *server) stop() {
	s.lifeline.Close()
	_ = s.keeper.Wait() // the tests are over, so nobody is left to tell
}

// url spells out every setting, so that the caller's PG* variables cannot redirect it.
func (s *server) url(database string) string {
	settings := url.Values{"host": {s.dir}, "port": {"5432"}, "user": {"parley"}, "sslmode": {"disable"}}
	return "postgres:///" + database + "?" + settings.Encode()
}

// findPrograms returns the folder of PostgreSQL's server programs. Debian keeps them off PATH.
func findPrograms() (string, error) {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		return "", errors.New("it is not installed; run `sudo apt-get install postgresql`, or `make test`, which installs it")
	}
	return filepath.Dir(initdb), nil
}
