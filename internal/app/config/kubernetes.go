package config

import (
	"encoding/json"
	"net/netip"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"go.yaml.in/yaml/v3"
)

// maxTemplate bounds the owner's Pod template, in JSON.
const maxTemplate = 256 << 10

// Cluster has the settings of `sandbox: kubernetes`.
type Cluster struct {
	Image, Namespace, Kubeconfig, Probe, Registry string
	// ReconnectFor is zero for the default.
	ReconnectFor time.Duration
	// Template is in JSON, and is checked when the sandbox opens.
	Template string
}

func readCluster(v value) (c Cluster) {
	v.fields(keys{
		"image":         into(&c.Image, value.image),
		"namespace":     into(&c.Namespace, matching(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`, "is not a namespace's name")),
		"kubeconfig":    into(&c.Kubeconfig, value.place),
		"probe":         into(&c.Probe, value.probe),
		"registry":      into(&c.Registry, value.registry),
		"reconnect_for": into(&c.ReconnectFor, value.reconnectFor),
		"pod":           into(&c.Template, value.podTemplate),
	})
	return c
}

// registry insists on a host, since a name without one would send the bases to Docker Hub.
func (v value) registry() string {
	return v.check(func(s string) bool {
		_, err := name.NewRepository(s, name.StrictValidation)
		return err == nil
	}, "is not a repository in a registry; write it like registry.example.com/parley-bases, with no tag")
}

func (v value) reconnectFor() time.Duration {
	before := len(v.problems)
	d := v.duration()
	if (d < time.Second || d > 10*time.Minute) && len(v.problems) == before {
		v.fail("give from 1s to 10m; a dead server's Pods run for that long")
	}
	return d
}

func (v value) probe() string {
	return v.check(func(s string) bool {
		at, err := netip.ParseAddrPort(s)
		return err == nil && at.Port() != 0 && at.Addr().IsGlobalUnicast()
	}, "is not an address in the cluster and a port; write it like 10.96.0.1:443")
}

// podTemplate is taken as written, so that a "${NAME}" in it is a container's.
func (v value) podTemplate() string {
	var template map[string]any
	if v.node.Kind != yaml.MappingNode || v.node.Decode(&template) != nil {
		v.fail("give a Pod template, with `metadata` and `spec`")
		return ""
	}
	encoded, err := json.Marshal(template)
	if err != nil {
		v.fail("give a Pod template, whose keys are all text")
	}
	if len(encoded) > maxTemplate {
		v.fail("give at most 256 KiB")
	}
	return string(encoded)
}

// checkCluster refuses what a Pod cannot have.
func (c *Config) checkCluster(root value) {
	if c.Sandbox != Kubernetes {
		if v := root.member("kubernetes"); !v.empty() {
			v.fail("this has no effect alone; add `sandbox: kubernetes`, or remove it")
		}
		return
	}
	if c.Cluster.Image == "" {
		root.member("sandbox").fail("name Parley's own image, of this version, in `kubernetes.image`")
	}
	for _, owner := range append(root.member("agents").members(), root.member("mcp").members()...) {
		if v := owner.member("packages"); !v.empty() {
			v.fail("a Pod cannot install packages; put them in the agent's `image`")
		}
		if v := owner.member("mounts"); !v.empty() {
			v.fail("a Pod cannot have the server's folders; put them in an image, or mount a volume in `kubernetes.pod`")
		}
	}
}
