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

// This is the image by itself in an unprivileged container: on SQLite, with the agents beside the server under Landlock.
func TestCHART1CHART2TheImageDoesTheMainJobByItselfAndKeepsItsDataOnAVolume(t *testing.T) {
	t.Parallel()
	r, values := newRelease(t)
	r.cluster.Apply(t, r.namespace, fmt.Sprintf(volume, r.namespace, r.cluster.Folder(t)))
	r.install(values, "--set", "config.sandbox=landlock,persistence.storageClass="+r.namespace)
	wantText(t, r.kubectl("logs", "parley-0"), "http://localhost:7700/")
	threads := r.doMainJob()

	r.kubectl("delete", "pod", "parley-0")
	r.awaitServers()
	wantWork(threads, "kept")
}
