package sandboxtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// AsOrdinaryUser runs this binary's tests that match a pattern again as nobody, since root may do what others may not.
func AsOrdinaryUser(t *testing.T, pattern string) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests ran as an ordinary user")
	}
	dir, err := os.MkdirTemp("/tmp", "ordinary-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "test")
	must(t, exec.Command("install", "-m755", os.Args[0], binary).Run())
	// The tests may have put another bubblewrap on PATH.
	if bwrap, err := exec.LookPath("bwrap"); err == nil {
		must(t, exec.Command("install", "-m755", bwrap, dir).Run())
	}
	must(t, os.Chown(dir, 65534, 65534))
	cmd := exec.Command(binary, "-test.run", pattern, "-test.v")
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + dir + ":/usr/bin:/bin", "TMPDIR=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Errorf("%v\n%s", err, out)
	}
}
