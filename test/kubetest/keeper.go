package kubetest

import (
	"bufio"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"parley/test/surfacetest"
)

var (
	//go:embed keeper.sh
	keeperScript string
	//go:embed apart.sh
	apartScript string
)

// The folders that `make kubernetes-tools` installs.
var (
	kubernetesTools = surfacetest.ToolPath("kubernetes-1.34.3")
	debianTools     = surfacetest.ToolPath("containerd-1.6")
	enforcerTools   = surfacetest.ToolPath("kube-router-2.1.0")
)

// skipUnlessAsked keeps `make test` from starting a cluster. `make test-kubernetes` checks the machine first.
func skipUnlessAsked(t testing.TB) {
	t.Helper()
	if os.Getenv("PARLEY_KUBERNETES") == "" {
		t.Skip("`make test-kubernetes` runs the tests that need a cluster")
	}
}

// keeper runs a script apart from the machine, and removes all that it leaves.
type keeper struct {
	// dir is the script's folder. The keeper removes it.
	dir string
	cmd *exec.Cmd
	// lifeline is the keeper's standard input. Closing it ends the script.
	lifeline io.Closer
	output   io.Reader
}

// newKeeper prepares a script. It finds the tools, and each of folders, written as NAME=PATH, in /run/tools.
func newKeeper(script string, folders ...string) (*keeper, error) {
	// Not TMPDIR, which may be on a file system that cannot hold an overlay.
	dir, err := os.MkdirTemp("/var/tmp", "kubetest-")
	if err != nil {
		return nil, err
	}
	folders = append(folders, "kubernetes="+kubernetesTools, "debian="+debianTools, "enforcer="+enforcerTools)
	cmd := exec.Command("bash", "-c", keeperScript, "kubetest", dir, apartScript+script)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/usr/sbin:/bin:/sbin", "TOOLS=" + strings.Join(folders, "\n")}
	// In a session of its own, the keeper survives a signal to the tests' group and can clean up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return &keeper{dir: dir, cmd: cmd}, nil
}

func (k *keeper) start() (err error) {
	if k.lifeline, err = k.cmd.StdinPipe(); err != nil {
		return err
	}
	if k.output, err = k.cmd.StdoutPipe(); err != nil {
		return err
	}
	k.cmd.Stderr = k.cmd.Stdout
	return k.cmd.Start()
}

// await waits until the script has printed a line. If that does not come, the error has all that it printed.
func (k *keeper) await(line string) error {
	giveUp := time.AfterFunc(2*Patience, func() { k.lifeline.Close() })
	defer giveUp.Stop()
	var said strings.Builder
	for lines := bufio.NewScanner(k.output); lines.Scan(); {
		if lines.Text() == line {
			// A script says more only if something goes wrong.
			go io.Copy(os.Stderr, k.output) //nolint:errcheck // the pipe closes with the keeper
			return nil
		}
		said.WriteString("\n" + lines.Text())
	}
	return fmt.Errorf("the script ended before it was %s:%s", line, said.String())
}

// stop returns when nothing is left.
func (k *keeper) stop() error {
	if k.cmd.Process == nil {
		return os.RemoveAll(k.dir)
	}
	k.lifeline.Close()
	return k.cmd.Wait()
}

func (k *keeper) path(name string) string { return filepath.Join(k.dir, name) }
