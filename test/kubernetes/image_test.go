package kubernetes

import (
	"fmt"
	"testing"
)

const volume = `apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  storageClassName: %[1]s
  accessModes: [ReadWriteOnce]
  capacity: {storage: 20Gi}
  local: {path: %[2]s}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}
`

// The first release is the image by itself in an unprivileged container: on SQLite, with the agents beside the server
// under Landlock. The last has the chart's defaults.
func TestCHART1CHART2TheImageDoesTheMainJobByItselfAndKeepsItsDataOnAVolume(t *testing.T) {
	t.Parallel()
	r, values := newRelease(t)
	r.cluster.Apply(t, r.namespace, fmt.Sprintf(volume, r.namespace, r.cluster.Folder(t)))
	values += "persistence: {storageClass: " + r.namespace + "}\n"
	r.install(values, "--set", "config.sandbox=landlock")
	wantText(t, r.kubectl("logs", "parley-0"), "http://localhost:7700/")
	threads := r.doMainJob()
	wantText(t, r.parley("parley-0", "run", "claude", "{{say Hello.}}"), "Hello.")

	r.install(values, "--set", "maintenance=true")
	wantText(t, r.parley("parley-0", "backup", "/tmp/backup"), "Wrote")
	// A running server would be the first obstacle.
	restore := []string{"exec", "-n", r.namespace, "parley-0", "--", "parley", "restore", "/tmp/backup"}
	refusal, _ := r.cluster.Command("kubectl", restore...).CombinedOutput()
	wantText(t, string(refusal), "has conversations")

	r.install(values)
	wantWork(threads, "kept")
}
