package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/workspace/image"
	"parley/internal/workspace/pod"
	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox"
	"parley/test/kubetest"
	"parley/test/sandboxtest"
)

// podRules are all that docs/pods.md asks of a namespace.
const podRules = `apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: parley-sandbox}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: parley-sandbox}}
  policyTypes: [Ingress, Egress]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: parley}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: parley}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: parley}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: parley}
subjects: [{kind: ServiceAccount, name: parley}]
`

// lightPod asks for no CPU to speak of, since the tests together would ask for more than the node has.
const lightPod = `{"name": "agent", "resources": {"requests": {"cpu": "1m"}}}`

// space is a namespace for sandboxes, which admits only restricted Pods.
type space struct {
	*testing.T
	cluster *kubetest.Cluster
	options pod.Options
}

func newSpace(t *testing.T) *space {
	c := kubetest.Shared(t)
	return spaceIn(t, c, c.Namespace(t))
}

func spaceIn(t *testing.T, c *kubetest.Cluster, namespace string) *space {
	s := &space{T: t, cluster: c}
	c.Apply(t, namespace, podRules)
	s.options = pod.Options{
		Namespace: namespace, Kubeconfig: c.KubeconfigOf(t, namespace, "parley"), Image: c.ParleyImage(t),
		Template: `{"spec": {"containers": [` + lightPod + `]}}`,
	}
	s.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	return s
}

func (s *space) kubectl(args ...string) string {
	s.Helper()
	return s.cluster.Kubectl(s, append([]string{"-n", s.options.Namespace}, args...)...)
}

func (s *space) sandbox() *pod.Sandbox {
	pods, err := pod.New(s.options)
	must(s, err)
	return pods
}

// pods gives a field of each sandbox's Pod.
func (s *space) pods(field string) []string {
	return strings.Fields(s.kubectl("get", "pods", "-l", pod.RoleLabel+"="+pod.SandboxRole,
		"-o", "jsonpath={.items[*]"+field+"}"))
}

func (s *space) awaitNoPod() {
	s.Helper()
	kubetest.Eventually(s, "no Pod is left", func() bool { return s.kubectl("get", "pods", "-o", "name") == "" })
}

// evict does what `kubectl drain` does.
func (s *space) evict(name string) {
	s.Helper()
	path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/eviction", s.options.Namespace, name)
	cmd := s.cluster.Command("kubectl", "create", "--raw", path, "-f", "-")
	cmd.Stdin = strings.NewReader(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "` + name + `"}}`)
	kubetest.Output(s, cmd)
}

func TestPOD1PodsPassTheSandboxSuite(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	pods := s.sandbox()
	t.Run("suite", func(t *testing.T) { sandboxtest.RunRemote(t, pods) })
	s.awaitNoPod()
}

func TestPOD2POD3POD7APodIsConfinedByItsTemplateAndItsLimits(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	s.options.Template = `{"metadata": {"labels": {"team": "tools"}}, "spec": {
		"nodeSelector": {"kubernetes.io/os": "linux"},
		"containers": [
			{"name": "agent", "env": [{"name": "SIDE", "value": "8099"}], "resources": {"requests": {"cpu": "1m"}}},
			{"name": "side", "image": "` + s.options.Image + `", "command": ["perl", "-MIO::Socket::INET", "-e",
				"$SIG{TERM} = sub { exit }; $l = IO::Socket::INET->new(Listen => 1, LocalAddr => 'localhost:8099');` +
		` while ($c = $l->accept) { print $c 'sidecar'; close $c }"],
				"securityContext": {"runAsUser": 7, "runAsNonRoot": true, "allowPrivilegeEscalation": false,
					"capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}}]}}`
	skills := t.TempDir()
	must(t, os.WriteFile(filepath.Join(skills, "skill"), []byte("skill"), 0o644))
	spec := sandbox.Spec{Dir: t.TempDir(), Skills: skills, Limits: sandbox.Limits{Memory: 300 << 20, Disk: 20 << 20}}
	// The test's own listener stands for all else that is in the cluster.
	other := s.cluster.Listen(t)
	box := sandboxtest.Open(t, s.sandbox(), spec).(sandbox.Remote)

	for _, script := range []string{
		": < /dev/tcp/" + strings.Replace(other.Addr().String(), ":", "/", 1),
		"ls /var/run/secrets/kubernetes.io",
		"env | grep KUBERNETES",
		"grep CapEff.*[1-9a-f]$ /proc/self/status",
		"cat /proc/1/environ",
		"ls -l /proc/1/fd/0",
		"kill -0 1",
		"touch /usr/x",
		"touch " + box.Inside().Turn + "/x",
		"echo >> " + box.Inside().Skills + "/skill",
		"mv ../home ../away",
	} {
		if got := sandboxtest.Shell(t, box, "if "+script+"; then echo succeeded; fi"); strings.Contains(got, "succeeded") {
			t.Errorf("%s: %s", script, got)
		}
	}
	got := sandboxtest.Shell(t, box, `until cat 2>/dev/null < /dev/tcp/127.0.0.1/$SIDE; do sleep 0.1; done
		echo " $(whoami) $(cat ../skills/skill) $(PATH=/own:$PATH bash -lc 'echo ${PATH%%:*}')"; echo saved > file`)
	if got != "sidecar agent skill /own" {
		t.Errorf("got %q", got)
	}
	if _, err := box.Dial(t.Context(), 8099); !errors.Is(err, sandbox.ErrNoListener) {
		t.Errorf("a sidecar's port gave %v", err)
	}
	if _, err := box.StartTerminal(t.Context(), sandbox.Guest{}); !errors.Is(err, sandbox.ErrNoTerminal) {
		t.Errorf("a terminal gave %v", err)
	}
	placed := append(s.pods(".metadata.labels.team"), s.pods(".spec.containers[0].resources.limits.memory")...)
	if strings.Join(placed, " ") != "tools 300Mi" {
		t.Errorf("the Pod has %q", placed)
	}
	if logged := s.kubectl("logs", s.pods(".metadata.name")[0], "-c", "agent"); logged != "" {
		t.Errorf("the node has logged %q", logged)
	}

	must(t, box.Fetch(t.Context()))
	sandboxtest.Shell(t, box, "echo lost > file; head -c 30M /dev/urandom > /tmp/large")
	s.wantLost(box, "its Pod was evicted for using more than the agent's max_disk")
	if kept, err := os.ReadFile(filepath.Join(spec.Dir, "work/file")); string(kept) != "saved\n" {
		t.Errorf("the server has %q, %v", kept, err)
	}
	s.awaitNoPod()
}

func TestPOD3AClusterThatDoesNotEnforceThePolicyIsRefused(t *testing.T) {
	t.Parallel()
	s := spaceIn(t, kubetest.Shared(t), kubetest.Unenforced)
	s.options.ShutWithin = 2 * time.Second
	_, err := s.sandbox().Check(t.Context(), t.TempDir())
	if !errors.Is(err, link.ErrOpen) {
		t.Fatalf("got %v", err)
	}
	wantText(t, err.Error(), "NetworkPolicy", "a network plugin that enforces it", kubetest.Unenforced)

	// No other image starts there. This one does not exist, so any attempt would give another cause.
	spec := sandbox.Spec{Dir: t.TempDir(), Root: sandbox.Root{Image: s.cluster.Registry + "/missing:1"}}
	_, err = s.sandbox().Open(t.Context(), spec)
	wantText(t, fmt.Sprint(err), link.ErrOpen.Error(), "a network plugin that enforces it")

	// An address that nothing answers at would make any network look shut.
	closed := s.cluster.Listen(t)
	must(t, closed.Close())
	s.options.Probe = closed.Addr().String()
	_, err = s.sandbox().Check(t.Context(), t.TempDir())
	wantText(t, fmt.Sprint(err), "nothing can show that a sandbox's network is shut", s.options.Probe)
	s.awaitNoPod()
}

func TestPOD3APodEndsWhenItsPolicyIsTakenAway(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	box := sandboxtest.Open(t, s.sandbox(), sandbox.Spec{}).(sandbox.Remote)
	s.kubectl("delete", "networkpolicy", "parley-sandbox")
	s.wantLost(box, "the cluster no longer kept its Pod off the network")
}

// wantLost waits for a box to end. It closes the box once the kubelet has said why, however slow that is.
func (s *space) wantLost(box sandbox.Remote, cause string) {
	s.Helper()
	kubetest.Eventually(s, "the Pod has failed", func() bool { return slices.Contains(s.pods(".status.phase"), "Failed") })
	<-box.Ended()
	if lost, _ := errors.AsType[*sandbox.Lost](box.Close()); lost == nil || lost.Cause != cause {
		s.Errorf("the loss is %v", lost)
	}
}

func TestPOD6POD8APodWaitsForANodeOnlyWhileItIsWanted(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	label := "parley.test/" + s.options.Namespace
	s.options.Template = `{"spec": {"nodeSelector": {"` + label + `": "yes"}, "containers": [` + lightPod + `]}}`
	pods := s.sandbox()
	if _, err := pods.Check(t.Context(), t.TempDir()); !errors.Is(err, pod.ErrNoRoom) {
		t.Errorf("the check gave %v", err)
	}
	s.awaitNoPod()

	waiting, opened := make(chan struct{}), make(chan error)
	spec := sandbox.Spec{Dir: t.TempDir(), Gateway: http.NotFoundHandler(), Waiting: func() { close(waiting) }}
	go func() {
		box, err := pods.Open(t.Context(), spec)
		if err == nil {
			err = box.Close()
		}
		opened <- err
	}()
	<-waiting

	// This is the waiting Pod again, as a server that died long ago has left it.
	wanted := s.kubectl("get", "pods", "-o", "name")
	left := strings.ReplaceAll(s.kubectl("get", wanted, "-o", "yaml"), strings.TrimPrefix(wanted, "pod/"), "left")
	create := s.cluster.Command("kubectl", "create", "--validate=false", "-f", "-")
	create.Stdin = strings.NewReader(left)
	kubetest.Output(t, create)
	s.kubectl("annotate", "--overwrite", "pod/left", "parley/wanted-at=2020-01-01T00:00:00Z")
	must(t, pods.Sweep(t.Context()))
	if got := s.kubectl("get", "pods", "-o", "name"); got != wanted {
		t.Errorf("the sweep has left %q", got)
	}

	s.kubectl("label", "nodes", "--all", label+"=yes")
	must(t, <-opened)
	s.awaitNoPod()
}

func TestPOD5AnImageThatCannotBePulledIsNamed(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	s.options.Image = s.cluster.Registry + "/missing:1"
	_, err := s.sandbox().Check(t.Context(), t.TempDir())
	wantText(t, fmt.Sprint(err), "ImagePull", s.options.Image)
	if pull, _ := errors.AsType[*image.NotPulled](err); pull == nil || pull.Cause != "the registry has no such image" {
		t.Errorf("the cause is %#v", pull)
	}
	s.awaitNoPod()
}

func TestPOD9AProgramAndItsFilesOutlastABrokenStream(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	s.options.ReconnectFor = kubetest.Patience
	route := s.cluster.Reroute(t, s.options.Kubeconfig)
	spec := sandbox.Spec{Dir: t.TempDir()}
	box := sandboxtest.Open(t, s.sandbox(), spec)
	const script = `read -r word; echo $word | tee file; curl -s $http_proxy/after`
	p, err := box.Start(t.Context(), sandbox.Command{Program: "/bin/bash", Inside: true, Args: []string{"-c", script}})
	must(t, err)

	mend := route.Break(t)
	_, err = io.WriteString(p.Stdin(), "meanwhile\n")
	must(t, err)
	// A stream with another key is closed with no answer.
	other := s.cluster.Command("kubectl", "exec", "-i", "-n", s.options.Namespace, s.pods(".metadata.name")[0], "--",
		link.Binary, link.ConnectVerb)
	other.Stdin = strings.NewReader(strings.Repeat("k", link.KeySize))
	if got := kubetest.Output(t, other); got != "" {
		t.Errorf("another server was sent %q", got)
	}
	mend()
	if got, _ := io.ReadAll(p.Stdout()); string(got) != "meanwhile\ngateway: GET /after" || p.Wait() != nil {
		t.Errorf("the program gave %q, %v", got, p.Wait())
	}

	mend = route.Break(t)
	closed := make(chan error)
	go func() { closed <- box.Close() }()
	mend()
	must(t, <-closed)
	if kept, err := os.ReadFile(filepath.Join(spec.Dir, "work/file")); string(kept) != "meanwhile\n" {
		t.Errorf("the server has %q, %v", kept, err)
	}
	s.awaitNoPod()
}

func TestPOD1MuchTravelsEachWayAndNoReaderHoldsUpTheRest(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	spec := sandbox.Spec{Dir: t.TempDir(), Gateway: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		_, _ = w.Write(make([]byte, n))
	})}
	box, err := s.sandbox().Open(t.Context(), spec)
	must(t, err)
	defer box.Close()
	sandboxtest.Started(t, box, "echo; exec cat /dev/zero")
	const script = `head -c 8M /dev/urandom > large; md5sum < large > sum
		for i in 1 2 3; do curl -s -H Expect: --data-binary @large $http_proxy | wc -c & done; wait`
	if got := sandboxtest.Shell(t, box, script); got != "8388608\n8388608\n8388608" {
		t.Errorf("the gateway gave %q", got)
	}
	unread, err := box.OpenFile(t.Context(), sandbox.Work, "large")
	must(t, err)
	must(t, unread.Close())
	large, err := box.OpenFile(t.Context(), sandbox.Work, "large")
	must(t, err)
	must(t, box.(sandbox.Remote).Upload(t.Context(), sandbox.Home, "copy", large))
	sandboxtest.Shell(t, box, "md5sum < ~/copy | cmp - sum")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := box.(sandbox.Remote).Fetch(ended); err == nil {
		t.Error("a fetch went on after its context")
	}
	must(t, box.Close())
	if info, err := os.Stat(filepath.Join(spec.Dir, "home/copy")); err != nil || info.Size() != 8<<20 {
		t.Errorf("the server has %v, %v", info, err)
	}
}
