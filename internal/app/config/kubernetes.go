package config

import (
	"encoding/json"
	"net/netip"

	"go.yaml.in/yaml/v3"
)

// maxTemplate bounds the owner's Pod template, in JSON.
const maxTemplate = 256 << 10

// Cluster has the settings of `sandbox: kubernetes`.
type Cluster struct {
	Image, Namespace, Kubeconfig, Probe string
	// Template is in JSON, and is checked when the sandbox opens.
	Template string
}

func readCluster(v value) (c Cluster) {
	v.fields(keys{
		"image":      into(&c.Image, value.image),
		"namespace":  into(&c.Namespace, matching(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`, "is not a namespace's name")),
		"kubeconfig": into(&c.Kubeconfig, value.place),
		"probe":      into(&c.Probe, value.probe),
		"pod":        into(&c.Template, value.podTemplate),
	})
	return c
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
