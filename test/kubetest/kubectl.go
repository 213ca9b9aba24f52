package kubetest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Command is a call of kubectl or helm, as the administrator.
func (c *Cluster) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(kubernetesTools, "bin", program), args...)
	cmd.Env = []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + c.keeper.path("home")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// Kubectl returns what kubectl prints, and fails the test if that fails.
func (c *Cluster) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return Output(t, c.Command("kubectl", args...))
}

// Apply creates or changes the objects of a manifest.
func (c *Cluster) Apply(t testing.TB, namespace, manifest string) {
	t.Helper()
	cmd := c.Command("kubectl", "apply", "--server-side", "--validate=false", "-n", namespace, "-f", "-")
	cmd.Stdin = strings.NewReader(manifest)
	Output(t, cmd)
}

// Output runs a command, and fails the test if that fails.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %.300q: %v\n%s%s", filepath.Base(cmd.Path), cmd.Args[1:], err, out, &complaint)
	}
	return strings.TrimSpace(string(out))
}

// Namespace returns a new namespace that can take Pods. It is deleted when the test ends.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	name := "test-" + strings.ToLower(rand.Text()[:8])
	c.Kubectl(t, "create", "namespace", name)
	t.Cleanup(func() { c.Kubectl(t, "delete", "namespace", name, "--wait=false") })
	Eventually(t, "the namespace has its service account", func() bool {
		return c.Kubectl(t, "get", "serviceaccounts", "-n", name, "-o", "name") != ""
	})
	return name
}

// KubeconfigOf returns a file that signs in as a service account.
func (c *Cluster) KubeconfigOf(t testing.TB, namespace, account string) string {
	t.Helper()
	user := fmt.Sprintf("{token: %q}", c.Kubectl(t, "create", "token", "-n", namespace, account))
	file := filepath.Join(t.TempDir(), "kubeconfig")
	content := fmt.Appendf(nil, kubeconfigFormat, namespace, c.server, c.keeper.path("ca.pem"), user)
	must(t, os.WriteFile(file, content, 0o600))
	return file
}

// Eventually waits for something in the cluster. It asks seldom, since a call of kubectl is costly.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for !done() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(400 * time.Millisecond)
	}
}
