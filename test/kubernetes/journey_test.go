package kubernetes

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/test/kubetest"
	"parley/test/pgtest"
)

const snapshotsClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: snapshots},
  spec: {storageClassName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`

// sharedValues goes on from the keys of config. The node's two processors must hold every test's Pods.
const sharedValues = `  database: ${DATABASE}
  snapshots: file:///snapshots
  secret_key: {file: SECRET_KEY}
  lease: 10s
  drain: 5m
  kubernetes: {reconnect_for: 3s, pod: {spec: {containers: [` + lightPod + `]}}}
registrySecret: registry
persistence: {enabled: false}
terminationGracePeriodSeconds: 360
volumes: [{name: snapshots, persistentVolumeClaim: {claimName: snapshots}}]
volumeMounts: [{name: snapshots, mountPath: /snapshots}]
allowFrom: [{podSelector: {matchLabels: {role: proxy}}}]
`

// journey is a release on PostgreSQL whose sandboxes are Pods.
type journey struct {
	*release
	values    string
	sandboxes string
	threads   []thread
}

func TestCHART3CHART4CHART5CHART6CHART7CHART8AReleaseDoesTheMainJobAndOutlastsItsPodsAndServers(t *testing.T) {
	t.Parallel()
	j := newJourney(t)
	j.install(j.values)
	wantText(t, j.get("/healthz"), "ok")
	wantText(t, j.kubectl("exec", "parley-0", "--", "sh", "-c", "cat $DOCKER_CONFIG/config.json"), "registry.invalid")
	j.threads = j.doMainJob()

	for _, step := range []struct {
		name string
		take func()
	}{
		{"the servers' rights", j.checkRights},
		{"the network policies", j.checkNetwork},
		{"a Pod is deleted", j.deletePodsInATurn},
		{"a server is deleted", j.deleteAServerInATurn},
		{"a server is evicted", j.evictAServerInATurn},
	} {
		t.Log(step.name)
		step.take()
	}

	kubetest.Output(t, j.cluster.Command("helm", "uninstall", "parley", "-n", j.namespace))
	kubetest.Eventually(t, "no Pod outlives the release", func() bool { return len(j.pods()) == 0 })
}

func newJourney(t *testing.T) *journey {
	c := kubetest.Shared(t)
	database, err := url.Parse(pgtest.URL(t))
	must(t, err)
	address := c.Expose(t, "unix", database.Query().Get("host")+"/.s.PGSQL.5432")
	r, values := newRelease(t,
		"DATABASE=postgres://parley@"+address+database.Path+"?sslmode=disable",
		"SECRET_KEY="+strings.Repeat("A", 43)+"=")
	c.Apply(t, r.namespace, fmt.Sprintf(volume+"---\n"+snapshotsClaim, r.namespace, c.Folder(t)))
	r.kubectl("create", "secret", "docker-registry", "registry", "--docker-server", "registry.invalid",
		"--docker-username", "ada", "--docker-password", "dummy")
	return &journey{release: r, values: values + sharedValues, sandboxes: r.namespace + "-parley-sandboxes"}
}

// pods lists the sandboxes' Pods.
func (j *journey) pods() []string {
	names := j.cluster.Kubectl(j, "get", "pods", "-n", j.sandboxes, "-o", "jsonpath={.items[*].metadata.name}")
	return strings.Fields(names)
}

// checkRights compares the servers' account with one that has been given nothing.
func (j *journey) checkRights() {
	rights := func(namespace, account string) (rules []string) {
		user := "system:serviceaccount:" + j.namespace + ":" + account
		for line := range strings.Lines(j.cluster.Kubectl(j, "auth", "can-i", "--list", "-n", namespace, "--as", user)) {
			rules = append(rules, strings.Join(strings.Fields(line), " "))
		}
		return rules
	}
	common := rights(j.namespace, "default")
	for namespace, want := range map[string][]string{
		j.namespace: nil,
		j.sandboxes: {"pods [] [] [create get list watch patch delete]", "pods/exec [] [] [create get]"},
	} {
		got := slices.DeleteFunc(rights(namespace, "parley"), func(rule string) bool { return slices.Contains(common, rule) })
		if !slices.Equal(got, want) {
			j.Errorf("in %s the servers may %q, want %q", namespace, got, want)
		}
	}

	account := j.cluster.KubeconfigOf(j, j.namespace, "parley")
	refusal, _ := j.cluster.Command("kubectl", "--kubeconfig", account, "run", "-n", j.sandboxes, "--dry-run=server",
		"--image", "none", "unrestricted").CombinedOutput()
	wantText(j, string(refusal), `violates PodSecurity "restricted`)
}

func (j *journey) checkNetwork() {
	servers, elsewhere := j.service(), serveOnNode(j.T, j.cluster)
	proxy := startCaller(j.T, j.cluster, j.namespace, "proxy", "role: proxy")
	kubetest.Eventually(j, "a Pod in allowFrom reaches the servers", func() bool { return proxy.reaches(j.T, servers) })
	j.kubectl("label", "pod", "proxy", "role-")
	kubetest.Eventually(j, "no other Pod does", func() bool { return !proxy.reaches(j.T, servers) })
	if !proxy.reaches(j.T, elsewhere) {
		j.Error("a Pod without a policy reaches nothing")
	}

	j.awaitOnePodEach()
	for _, name := range j.pods() {
		if (caller{j.cluster, j.sandboxes, name}).reaches(j.T, elsewhere) {
			j.Errorf("the sandbox %s has a network", name)
		}
	}
}

// awaitOnePodEach waits until the builds' Pods, and those that were deleted, have gone.
func (j *journey) awaitOnePodEach() {
	j.Helper()
	kubetest.Eventually(j, "each conversation has one Pod", func() bool { return len(j.pods()) == len(j.threads) })
}

// beginLongTurns returns when each agent's command has spoilt its file, and is still running.
func (j *journey) beginLongTurns() (pods []string) {
	j.Helper()
	j.awaitOnePodEach()
	for _, th := range j.threads {
		// Codex gives up waiting for a command, so the model holds the turn open.
		th.reply("{{run echo spoilt > work; echo '{''{hang}''}'}}")
	}
	pods = j.pods()
	for _, name := range pods {
		kubetest.Eventually(j, "the command has run", func() bool {
			return j.cluster.Kubectl(j, "exec", "-n", j.sandboxes, name, "--", "cat", "/agent/work/work") == "spoilt"
		})
	}
	return pods
}

func (j *journey) deletePodsInATurn() {
	pods := j.beginLongTurns()
	j.cluster.Kubectl(j, append([]string{"delete", "pods", "-n", j.sandboxes, "--wait=false"}, pods...)...)
	for _, th := range j.threads {
		th.answers("its Pod was deleted")
	}
	wantWork(j.threads, "resumed")
}

// deleteAServerInATurn first adds a second server and changes a key, neither of which may disturb the turns.
func (j *journey) deleteAServerInATurn() {
	pods := j.beginLongTurns()
	identity := []string{"get", "pod", "parley-0", "-o", "jsonpath={.metadata.uid}"}
	first := j.kubectl(identity...)
	j.install(j.values, "--set", "replicas=2,config.agents.claude.description=Changed by an upgrade")
	// The kubelet would take a minute to come round to the Pod's files.
	j.kubectl("annotate", "pod", "parley-0", "nudge=1")
	kubetest.Eventually(j, "the first server has read the change", func() bool {
		return strings.Contains(j.parley("parley-0", "agents", "--json"), "Changed by an upgrade")
	})
	if j.kubectl(identity...) != first {
		j.Fatal("the upgrade restarted the first server")
	}

	j.kubectl("delete", "pod", "parley-0", "--grace-period=1", "--wait=false")
	for _, th := range j.threads {
		th.shows("went down during this turn")
	}
	wantWork(j.threads, "moved")
	for _, th := range j.threads {
		th.reply("{{recall marigold}}")
		th.answers("I remember.")
	}
	kubetest.Eventually(j, "the dead server's Pods are gone", func() bool {
		return !slices.ContainsFunc(j.pods(), func(name string) bool { return slices.Contains(pods, name) })
	})
	j.awaitServers()
}

// evictAServerInATurn does what draining a node does.
func (j *journey) evictAServerInATurn() {
	th := j.ask(bothRuntimes[0], "{{say Begun.}} {{pause}} {{say Finished.}}")
	th.shows("Begun.")
	id := gjson.Get(j.parley("parley-0", "threads", "--json"), "threads.0.id").Str
	owner, other := "parley-0", "parley-1"
	if !strings.Contains(j.kubectl("exec", owner, "--", "find", "/data/parley", "-maxdepth", "2"), id) {
		owner, other = other, owner
	}

	kubetest.Eventually(j, "the budget lets one server go", func() bool { return j.evict(owner) == "" })
	wantText(j, j.evict(other), "disruption budget")
	kubetest.Eventually(j, "the server that drains is not ready", func() bool {
		return j.kubectl("get", "pod", owner, "-o", "jsonpath={.status.containerStatuses[0].ready}") == "false"
	})
	kubetest.Eventually(j, "the service answers", func() bool { return strings.HasPrefix(j.get("/healthz"), "ok") })
	j.model.Resume()
	th.answers("Finished.")
}

// evict returns the API server's refusal, if there is one.
func (j *journey) evict(server string) string {
	path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/eviction", j.namespace, server)
	cmd := j.cluster.Command("kubectl", "create", "--raw", path, "-f", "-")
	const eviction = `{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`
	cmd.Stdin = strings.NewReader(fmt.Sprintf(eviction, server))
	if said, err := cmd.CombinedOutput(); err != nil {
		return string(said)
	}
	return ""
}
