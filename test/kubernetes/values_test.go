package kubernetes

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"parley/internal/app/config"
	"parley/test/kubetest"
)

// render returns the chart's manifest, or helm's refusal.
func render(c *kubetest.Cluster, values string, flags ...string) (string, error) {
	args := append([]string{"template", "parley", chart, "-n", "default", "-f", "-"}, flags...)
	helm := c.Command("helm", args...)
	helm.Stdin = strings.NewReader(values)
	out, err := helm.CombinedOutput()
	return string(out), err
}

func readDocs(t *testing.T, page string) string {
	text, err := os.ReadFile("../../docs/" + page)
	must(t, err)
	return string(text)
}

func TestCHART9ValuesThatWouldLoseDataOrOpenSecretsAreRefused(t *testing.T) {
	t.Parallel()
	c := kubetest.Shared(t)
	for values, want := range map[string]string{
		"replicas: 1":            "set image",
		"{image: a, replica: 2}": "'replica' not allowed",
		"{image: a, replicas: 2, config: {database: a, snapshots: b}}":   "set config.secret_key: several servers",
		"{image: a, persistence: {enabled: false}}":                      "set config.database: without persistence",
		"{image: a, sandboxes: {namespace: default}}":                    "would open its Secrets",
		"{image: a, config: {data_dir: /tmp}}":                           "remove config.data_dir",
		"{image: a, config: {kubernetes: {namespace: default}}}":         "set the value sandboxes.namespace",
		"{image: a, ingress: {enabled: true}}":                           "write config.public_url out",
		"{image: a, ingress: {enabled: true}, config: {public_url: $U}}": "write config.public_url out",
	} {
		said, err := render(c, values)
		if err == nil || !strings.Contains(said, want) {
			t.Errorf("%s gives %.300q, want %q", values, said, want)
		}
	}
}

func TestCHART8EachKeyThatNeedsAStartRestartsTheServers(t *testing.T) {
	t.Parallel()
	c := kubetest.Shared(t)
	checksum := func(values string) string {
		manifest, _ := render(c, values, "--set", "image=a")
		// A key that the chart refuses cannot change.
		return regexp.MustCompile(`checksum/config: .*|remove config\.\w+`).FindString(manifest)
	}
	before := checksum("{}")
	row := regexp.MustCompile(`.*\| At the next start \|`).FindString(readDocs(t, "configuration.md"))
	keys := regexp.MustCompile("`(\\w+)`").FindAllStringSubmatch(row, -1)
	if len(keys) == 0 {
		t.Fatal("the docs list no such keys")
	}
	for _, key := range keys {
		if after := checksum("config: {" + key[1] + ": {changed: now}}"); after == before || after == "" {
			t.Errorf("a change to %s restarts nothing", key[1])
		}
	}
}

const everyValue = `image: a
imagePullSecrets: [{name: registry}]
config:
  public_url: https://parley.example.com
  preview_domain: preview.example.net
  wake: {token: "${PARLEY_KEY}"}
  kubernetes: {pod: {spec: {runtimeClassName: gvisor}}}
ingress: {enabled: true, tlsSecret: tls, annotations: {a: b}}
serviceAccountAnnotations: {a: b}
podAnnotations: {a: b}
podLabels: {a: b}
nodeSelector: {a: b}
tolerations: [{operator: Exists}]
affinity: {nodeAffinity: {}}
env: [{name: A, value: b}]
`

func TestCHART9TheClusterAndTheServerTakeTheGuidesValues(t *testing.T) {
	t.Parallel()
	c := kubetest.Shared(t)
	examples := regexp.MustCompile("(?s)# values.yaml\n[^`]*").FindAllString(readDocs(t, "kubernetes.md"), -1)
	if len(examples) == 0 {
		t.Fatal("the guide has no values")
	}
	for _, values := range append(examples, everyValue) {
		// A dry run makes no namespace, so the sandboxes get one that exists.
		manifest, err := render(c, values, "--set", "sandboxes.createNamespace=false,sandboxes.namespace=kube-public")
		if err != nil {
			t.Fatal(manifest)
		}
		create := c.Command("kubectl", "create", "--dry-run=server", "-f", "-")
		create.Stdin = strings.NewReader(manifest)
		wantText(t, kubetest.Output(t, create), "statefulset.apps/parley", "poddisruptionbudget")
		loadConfig(t, manifest)
	}
}

// loadConfig reads a manifest's configuration as its server would, beside the guide's secrets.
func loadConfig(t *testing.T, manifest string) {
	files := map[string]string{
		"ANTHROPIC_API_KEY": "sk-ant-dummy-0123456789", "DATABASE_URL": "postgres://db.invalid/parley",
		"S3_KEY": "dummy-access", "S3_SECRET": "dummy-secret", "PARLEY_KEY": strings.Repeat("A", 43) + "=",
	}
	for document := range strings.SplitSeq(manifest, "---\n") {
		object := struct{ Data map[string]string }{Data: files}
		must(t, yaml.Unmarshal([]byte(document), &object))
	}
	dir := t.TempDir()
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	_, err := config.Load(filepath.Join(dir, "parley.yaml"), func(name string) string { return files[name] })
	must(t, err)
}
