package kubernetes

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"parley/test/kubetest"
)

const idlePod = `apiVersion: v1
kind: Pod
metadata: {name: %s, labels: {%s}}
spec:
  terminationGracePeriodSeconds: 0
  securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: idle
      image: %s
      command: %s
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`

// caller is a Pod that tries connections.
type caller struct {
	cluster         *kubetest.Cluster
	namespace, name string
}

func startCaller(t *testing.T, c *kubetest.Cluster, namespace, name, labels string) caller {
	image := c.PushImage(t, "debian:usual", v1.Config{Env: []string{"PATH=/usr/bin"}}, kubetest.Debian(t))
	c.Apply(t, namespace, fmt.Sprintf(idlePod, name, labels, image, "[sleep, infinity]"))
	t.Cleanup(func() { c.Kubectl(t, "delete", "pod", "-n", namespace, name, "--wait=false") })
	c.Kubectl(t, "wait", "-n", namespace, "--for=condition=Ready", "pod/"+name, "--timeout", kubetest.Patience.String())
	return caller{c, namespace, name}
}

// reaches says whether an HTTP server answers the Pod.
func (p caller) reaches(t *testing.T, address string) bool {
	const script = `curl -s -o /dev/null --connect-timeout 20 "$0" && echo yes || echo no`
	return p.cluster.Kubectl(t, "exec", "-n", p.namespace, p.name, "--", "sh", "-c", script, address) == "yes"
}

// serveOnNode returns the address of a web server beside the Pods.
func serveOnNode(t *testing.T, c *kubetest.Cluster) string {
	l := c.Listen(t)
	go http.Serve(l, http.NotFoundHandler()) //nolint:errcheck // it ends with the test
	return l.Addr().String()
}

func TestTheTestNodeEnforcesNetworkPoliciesInAllButOneNamespace(t *testing.T) {
	t.Parallel()
	c := kubetest.Shared(t)
	const denyAll = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: shut},
  spec: {podSelector: {matchLabels: {network: shut}}, policyTypes: [Egress]}}`
	target := serveOnNode(t, c)
	enforced := c.Namespace(t)
	c.Apply(t, kubetest.Unenforced, denyAll)
	ignored := startCaller(t, c, kubetest.Unenforced, "ignored", "network: shut")
	shut := startCaller(t, c, enforced, "shut", "network: shut")
	if !shut.reaches(t, target) {
		t.Error("a Pod with no policy reaches nothing")
	}
	c.Apply(t, enforced, denyAll)
	kubetest.Eventually(t, "the policy holds", func() bool { return !shut.reaches(t, target) })
	if !ignored.reaches(t, target) {
		t.Error("a policy holds in the namespace that has no enforcer")
	}
}

// The test runs itself in a second process, whose node has a Pod, beside the shared node.
func TestAKilledTestLeavesNothingOfItsNode(t *testing.T) {
	t.Parallel()
	const role = "KUBETEST_VICTIM"
	if os.Getenv(role) != "" {
		c := kubetest.Start(t)
		namespace := c.Namespace(t)
		c.Apply(t, namespace, fmt.Sprintf(idlePod, "idle", "", c.Registry+"/pause:1", "[/pause, -P]"))
		c.Kubectl(t, "wait", "-n", namespace, "--for=condition=Ready", "pod/idle", "--timeout", kubetest.Patience.String())
		fmt.Println(c.Dir())
		_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed
		return
	}
	shared := kubetest.Shared(t)
	victim := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
	victim.Env = append(os.Environ(), role+"=1")
	victim.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := victim.StdinPipe()
	must(t, err)
	output, err := victim.StdoutPipe()
	must(t, err)
	must(t, victim.Start())
	said := bufio.NewReader(output)
	line, _ := said.ReadString('\n')
	dir := strings.TrimSpace(line)
	if !filepath.IsAbs(dir) {
		rest, _ := io.ReadAll(said)
		t.Fatalf("the second node did not start: %s%s", line, rest)
	}
	running := strings.Join(tracesOf(dir), "\n")
	wantText(t, running, "folder", "cgroup /sys/fs/cgroup/memory", "process kubelet", "process pause")
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	must(t, err)
	if strings.Contains(string(mounts), filepath.Base(dir)) {
		t.Errorf("the machine has the node's mounts:\n%s", mounts)
	}

	must(t, syscall.Kill(-victim.Process.Pid, syscall.SIGKILL))
	_ = victim.Wait() // it was killed
	kubetest.Eventually(t, "the node is gone", func() bool { return len(tracesOf(dir)) == 0 })
	shared.Kubectl(t, "get", "--raw", "/readyz")
}

// tracesOf lists what the machine has of a node. A mount namespace lasts only as long as its processes.
func tracesOf(dir string) (traces []string) {
	name := filepath.Base(dir)
	if _, err := os.Stat(dir); err == nil {
		traces = append(traces, "folder")
	}
	// Other tests' cgroups and processes come and go meanwhile, so errors mean nothing.
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == name {
			traces = append(traces, "cgroup "+path)
		}
		return nil
	})
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		cgroups, _ := os.ReadFile(process + "/cgroup")
		arguments, _ := os.ReadFile(process + "/cmdline")
		if strings.Contains(string(cgroups)+string(arguments), name) {
			program, _ := os.ReadFile(process + "/comm")
			traces = append(traces, "process "+strings.TrimSpace(string(program)))
		}
	}
	return traces
}
