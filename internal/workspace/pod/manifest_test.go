package pod

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"

	"parley/internal/workspace/image"
	"parley/internal/workspace/sandbox"
)

func TestPOD2ATemplateThatWouldLetTheAgentOutIsRefused(t *testing.T) {
	const token = `"volumes": [{"name": "v", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}], `
	for template, want := range map[string]string{
		`{"spec": {"hostNetwork": true}}`:                  "`hostNetwork`",
		`{"spec": {"hostPID": true}}`:                      "`hostPID`",
		`{"spec": {"hostIPC": true}}`:                      "`hostIPC`",
		`{"spec": {"shareProcessNamespace": true}}`:        "`shareProcessNamespace`",
		`{"spec": {"automountServiceAccountToken": true}}`: "`automountServiceAccountToken`",
		`{"spec": {"nodeSelectors": {}}}`:                  `unknown field "nodeSelectors"`,
		`{"runtimeClassName": "gvisor"}`:                   "with `metadata` and `spec`",

		`{"metadata": {"labels": {"app.kubernetes.io/component": "parley-witness"}}}`:                  "is Parley's",
		`{"spec": {"containers": [{"name": "agent", "securityContext": {"privileged": true}}]}}`:       "takes only",
		`{"spec": {` + token + `"containers": [{"name": "agent", "volumeMounts": [{"name": "v"}]}]}}`:  "token",
		`{"spec": {` + token + `"containers": [{"name": "beside", "volumeMounts": [{"name": "v"}]}]}}`: "",
	} {
		_, err := parseTemplate(template)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", template, err, want)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add(`{"spec": {"containers": [{"name": "agent", "resources": {"limits": {"cpu": "50m"}}}, {"name": "db"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		template, err := parseTemplate(text)
		if err != nil {
			return
		}
		pod := (&Sandbox{template: template}).manifest(SandboxRole, "", sandbox.Spec{Limits: sandbox.DefaultLimits}, 0)
		if err := checkConfined(pod.Spec); err != nil || pod.Labels[RoleLabel] != SandboxRole {
			t.Errorf("%v, with the labels %v", err, pod.Labels)
		}
	})
}

func TestPOD2TheTemplatesResourcesComeBeforeTheAgentsLimits(t *testing.T) {
	for _, c := range []struct {
		resources string
		limits    sandbox.Limits
		want      string
	}{
		{`{}`, sandbox.DefaultLimits, `{"limits":{"ephemeral-storage":"21Gi","memory":"4Gi"},` +
			`"requests":{"cpu":"100m","ephemeral-storage":"1280Mi","memory":"256Mi"}}`},
		{`{"limits": {"cpu": "50m", "memory": "8Gi"}, "requests": {"memory": "1Gi"}}`, sandbox.Limits{Memory: 1 << 20},
			`{"limits":{"cpu":"50m","memory":"8Gi"},"requests":{"cpu":"50m","ephemeral-storage":"1280Mi","memory":"1Gi"}}`},
	} {
		template, err := parseTemplate(`{"spec": {"containers": [{"name": "agent", "resources": ` + c.resources + `}]}}`)
		if err != nil {
			t.Fatal(err)
		}
		pod := (&Sandbox{template: template}).manifest(SandboxRole, "", sandbox.Spec{Limits: c.limits}, 1<<30)
		if got, _ := json.Marshal(pod.Spec.Containers[0].Resources); string(got) != c.want {
			t.Errorf("%s: got %s", c.resources, got)
		}
	}
}

func TestPOD7TheCauseOfAPodsEndIsInParleysOwnWords(t *testing.T) {
	ended := func(state string) string {
		return `{"phase": "Failed", "containerStatuses": [{"name": "agent", "state": {"terminated": ` + state + `}}]}`
	}
	for status, want := range map[string]string{
		`{"phase": "Running"}`: "",
		`{"reason": "Evicted", "message": "The node node-7 was low on resource: memory."}`: "its Pod was evicted",
		`{"conditions": [{"type": "DisruptionTarget", "status": "True"}]}`:                 "its Pod was evicted",
		ended(`{"exitCode": 137, "reason": "OOMKilled"}`):                                  "its Pod ran out of memory",
		ended(`{"exitCode": 137, "message": "@everyone"}`):                                 "its Pod was killed",
		ended(`{"exitCode": 0}`): "",
	} {
		pod := &core.Pod{}
		if err := json.Unmarshal([]byte(status), &pod.Status); err != nil {
			t.Fatal(err)
		}
		if got := causeOfEnd(pod); got != want {
			t.Errorf("%s: got %q", status, got)
		}
	}
}

func TestPOD5AFailedPullsCauseIsInParleysOwnWords(t *testing.T) {
	const resolve = `failed to pull and unpack image "r.example/a:1": failed to resolve reference "r.example/a:1": `
	for message, want := range map[string]string{
		resolve + "r.example/a:1: not found":                                                   "no such image",
		resolve + "pull access denied, repository does not exist or may require authorization": "`imagePullSecrets`",
		resolve + "failed to do request: dial tcp: lookup r.example: no such host":             "cannot reach",
		resolve + "x509: certificate signed by unknown authority":                              "does not trust",
		"no match for platform in manifest: not found":                                         "processor",
		"@everyone":         "attempt failed",
		"pull QPS exceeded": "",
	} {
		waiting := core.ContainerState{Waiting: &core.ContainerStateWaiting{Reason: "ErrImagePull", Message: message}}
		_, err := hasStarted(&core.Pod{Status: core.PodStatus{ContainerStatuses: []core.ContainerStatus{{State: waiting}}}})
		pull, failed := errors.AsType[*image.NotPulled](err)
		if failed != (want != "") || failed && !strings.Contains(pull.Cause, want) {
			t.Errorf("%s: got %#v", message, err)
		}
	}
}

func TestPOD2NoClusterIsFoundByAccident(t *testing.T) {
	home := t.TempDir()
	file := filepath.Join(home, "config")
	const config = `{clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}], current-context: c,
		contexts: [{name: c, context: {cluster: c, namespace: own}}]}`
	if err := os.WriteFile(file, []byte(strings.ReplaceAll(config, "\t", " ")), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", file)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	if _, err := New(Options{}); err == nil || !strings.Contains(err.Error(), "set `kubernetes.kubeconfig`") {
		t.Errorf("with no file: %v", err)
	}
	if s, err := New(Options{Kubeconfig: file}); err != nil || s.Namespace != "own" {
		t.Errorf("with the file: %v", err)
	}
}
