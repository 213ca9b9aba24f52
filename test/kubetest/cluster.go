// Package kubetest runs a real Kubernetes node for tests, with a network-policy enforcer and an image registry.
// The node has namespaces and cgroups of its own, and leaves nothing behind, however the test process ends.
package kubetest

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	// NodeIP is the node's address in its own network, which has no way out.
	NodeIP = "10.244.0.1"
	// Unenforced is a namespace whose network policies are accepted and ignored, as on a cluster with no enforcer.
	Unenforced = "unenforced"
	// Patience bounds a wait for the cluster. It says nothing of speed.
	Patience = 5 * time.Minute
)

//go:embed node.sh
var nodeScript string

// Cluster is a running node with its control plane.
type Cluster struct {
	// Kubeconfig is an administrator's file, which works on this machine.
	Kubeconfig string
	// Registry is the registry's address, on this machine and on the node. Pods find it at NodeIP, on the same port.
	Registry string

	keeper *keeper
	// network is the node's network namespace.
	network *os.File
	// server is the API server's address on this machine.
	server  string
	closers []io.Closer
	// parleyImage builds the image once.
	parleyImage func() (string, error)
}

// shared is the one cluster of this test process.
var shared struct {
	once    sync.Once
	cluster *Cluster
	err     error
}

// Shared returns the cluster that this process's tests share. The first call starts it.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	skipUnlessAsked(t)
	shared.once.Do(func() { shared.cluster, shared.err = start() })
	must(t, shared.err)
	return shared.cluster
}

// Stop ends the shared cluster, if it was started, and waits until it is gone. Call it from TestMain.
// Without it the same happens a moment after the test process ends.
func Stop() error {
	if shared.cluster == nil {
		return nil
	}
	return shared.cluster.stop()
}

// Start returns a cluster that ends with the test.
func Start(t testing.TB) *Cluster {
	t.Helper()
	skipUnlessAsked(t)
	c, err := start()
	must(t, err)
	t.Cleanup(func() { must(t, c.stop()) })
	return c
}

func start() (*Cluster, error) {
	k, err := newKeeper(nodeScript)
	if err != nil {
		return nil, err
	}
	c := &Cluster{keeper: k, Kubeconfig: k.path("kubeconfig")}
	c.parleyImage = sync.OnceValues(c.buildDockerfile)
	if err := c.launch(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the cluster: %w", err), c.stop())
	}
	return c, nil
}

func (c *Cluster) launch() error {
	registry, err := c.listenOnLoopback()
	if err != nil {
		return err
	}
	api, err := c.listenOnLoopback()
	if err != nil {
		return err
	}
	c.Registry = registry.Addr().String()
	c.server = api.Addr().String()
	if err := c.writeKeys(); err != nil {
		return err
	}

	cmd := c.keeper.cmd
	cmd.Env = append(cmd.Env, "NODE_IP="+NodeIP, "UNENFORCED="+Unenforced, "PAUSE="+c.Registry+"/"+pauseImage)
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWNET
	if err := c.keeper.start(); err != nil {
		return err
	}
	if c.network, err = os.Open(fmt.Sprintf("/proc/%d/ns/net", cmd.Process.Pid)); err != nil {
		return err
	}
	c.closers = append(c.closers, c.network)

	go forward(api, c.Dial, "tcp", apiServer)
	if err := c.serveRegistry(registry); err != nil {
		return err
	}
	return c.keeper.await("ready")
}

func (c *Cluster) stop() error {
	for _, closer := range slices.Backward(c.closers) {
		closer.Close()
	}
	return c.keeper.stop()
}

// Dir is the node's folder. Its cgroups have the folder's name, and its programs' logs are in log there.
func (c *Cluster) Dir() string { return c.keeper.dir }

// Folder makes an empty folder for a volume, and returns its path on the node.
func (c *Cluster) Folder(t testing.TB) string {
	t.Helper()
	folder, err := os.MkdirTemp(c.Dir(), "volume-")
	must(t, err)
	return "/run/own/" + filepath.Base(folder)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
