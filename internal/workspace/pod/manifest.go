package pod

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
)

const (
	// RoleLabel is what a network policy selects by. It has one of the next two values.
	RoleLabel   = "app.kubernetes.io/component"
	SandboxRole = "parley-sandbox"
	WitnessRole = "parley-witness"

	agentContainer   = "agent"
	installContainer = "parley-install"
	ownVolume        = "parley-own"
	uid              = 1000
	// roomForPrograms is more than Parley and any one runtime take.
	roomForPrograms = 1 << 30
)

// requests are what an idle agent takes. A Pod would otherwise request its limits.
var requests = map[core.ResourceName]string{
	core.ResourceCPU: "100m", core.ResourceMemory: "256Mi", core.ResourceEphemeralStorage: "256Mi",
}

// manifest is the owner's template with all that a box needs. holds is the disk space of the files that it begins with.
func (s *Sandbox) manifest(role, probe string, spec sandbox.Spec, holds int64) *core.Pod {
	template := s.template.DeepCopy()
	pod := &core.Pod{
		ObjectMeta: meta.ObjectMeta{
			Name:        newName(),
			Labels:      map[string]string{},
			Annotations: map[string]string{},
		},
		Spec: template.Spec,
	}
	maps.Copy(pod.Labels, template.Labels)
	maps.Copy(pod.Annotations, template.Annotations)
	pod.Labels[RoleLabel] = role
	pod.Spec.RestartPolicy = core.RestartPolicyNever
	pod.Spec.AutomountServiceAccountToken = new(false)
	pod.Spec.EnableServiceLinks = new(false)
	if pod.Spec.TerminationGracePeriodSeconds == nil {
		pod.Spec.TerminationGracePeriodSeconds = new(int64(5))
	}

	agent := core.Container{Name: agentContainer}
	for _, c := range pod.Spec.Containers {
		if c.Name == agentContainer {
			agent = c
			continue
		}
		// Such a sidecar ends with the agent's container. An ordinary one would keep the Pod running.
		c.RestartPolicy = new(core.ContainerRestartPolicyAlways)
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
	}
	agent.Image = s.Image
	agent.Command = []string{link.Binary, link.MainVerb, s.ReconnectFor.String()}
	agent.WorkingDir = "/"
	agent.SecurityContext = unprivileged()
	agent.TerminationMessagePolicy = core.TerminationMessageFallbackToLogsOnError
	if spec.Root.Image != "" {
		holds += roomForPrograms
	}
	limit(&agent.Resources, spec.Limits, holds)
	addFolders(pod, &agent)
	addEtc(pod, &agent)
	if spec.Root.Image != "" {
		s.useImage(pod, &agent, probe, spec)
	}
	pod.Spec.Containers = []core.Container{agent}
	return pod
}

// newName is known ahead, so that a Pod whose creation went unanswered can still be deleted.
func newName() string { return "parley-" + strings.ToLower(rand.Text()[:12]) }

// onBaseImage is another Pod like the given one, whose image has its base. The box's folders are then the container's.
func onBaseImage(like *core.Pod, image string) *core.Pod {
	pod := like.DeepCopy()
	pod.Name = newName()
	agent := &pod.Spec.Containers[0]
	agent.Image = image
	agent.Command = append(agent.Command, link.BaseInImage)
	agent.SecurityContext.ReadOnlyRootFilesystem = new(false)
	isOwn := func(m core.VolumeMount) bool { return m.Name == ownVolume }
	agent.VolumeMounts = slices.DeleteFunc(agent.VolumeMounts, isOwn)
	// A sidecar that mounts the volume then has the Pod refused, and does not find the volume empty.
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v core.Volume) bool { return v.Name == ownVolume })
	return pod
}

// unprivileged passes the Pod Security Standards' "restricted" level.
func unprivileged() *core.SecurityContext {
	return &core.SecurityContext{
		RunAsUser:                new(int64(uid)),
		RunAsGroup:               new(int64(uid)),
		RunAsNonRoot:             new(true),
		ReadOnlyRootFilesystem:   new(true),
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &core.Capabilities{Drop: []core.Capability{"ALL"}},
		SeccompProfile:           &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault},
	}
}

// limit fills in what the template leaves open.
func limit(r *core.ResourceRequirements, limits sandbox.Limits, holds int64) {
	defaults := core.ResourceList{}
	if limits.Memory > 0 {
		defaults[core.ResourceMemory] = *resource.NewQuantity(limits.Memory, resource.BinarySI)
	}
	if limits.Disk > 0 {
		defaults[core.ResourceEphemeralStorage] = *resource.NewQuantity(limits.Disk+holds, resource.BinarySI)
	}
	maps.Copy(defaults, r.Limits)
	r.Limits = defaults

	defaults = core.ResourceList{}
	for name, amount := range requests {
		defaults[name] = resource.MustParse(amount)
	}
	disk := defaults[core.ResourceEphemeralStorage]
	disk.Add(*resource.NewQuantity(holds, resource.BinarySI))
	defaults[core.ResourceEphemeralStorage] = disk
	maps.Copy(defaults, r.Requests)
	for name, most := range r.Limits {
		if request, has := defaults[name]; has && request.Cmp(most) > 0 {
			defaults[name] = most
		}
	}
	r.Requests = defaults
}

func addFolder(pod *core.Pod, c *core.Container, name, path string, medium core.StorageMedium) {
	empty := core.VolumeSource{EmptyDir: &core.EmptyDirVolumeSource{Medium: medium}}
	pod.Spec.Volumes = append(pod.Spec.Volumes, core.Volume{Name: name, VolumeSource: empty})
	c.VolumeMounts = append(c.VolumeMounts, core.VolumeMount{Name: name, MountPath: path})
}

func addFolders(pod *core.Pod, agent *core.Container) {
	addFolder(pod, agent, ownVolume, link.Own, core.StorageMediumDefault)
	addFolder(pod, agent, "parley-tmp", link.Folders.Scratch, core.StorageMediumDefault)
	addFolder(pod, agent, "parley-var-tmp", "/var/tmp", core.StorageMediumDefault)
	addFolder(pod, agent, "parley-memory", link.Memory, core.StorageMediumMemory)
}

// addEtc gives the agent's user a name in any image. The files come from annotations, which needs no further object.
func addEtc(pod *core.Pod, agent *core.Container) {
	const volume = "parley-etc"
	standIns := box.StandIns(uid, uid, link.Folders.Home)
	files := map[string]string{
		"passwd":  standIns["passwd"],
		"group":   standIns["group"],
		"profile": box.KeepingPath(`for script in /etc/profile.d/*.sh; do [ ! -r "$script" ] || . "$script"; done`),
	}
	source := &core.DownwardAPIVolumeSource{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		key := "parley/etc-" + name
		pod.Annotations[key] = files[name]
		field := &core.ObjectFieldSelector{FieldPath: "metadata.annotations['" + key + "']"}
		source.Items = append(source.Items, core.DownwardAPIVolumeFile{Path: name, FieldRef: field})
		mount := core.VolumeMount{Name: volume, MountPath: "/etc/" + name, SubPath: name, ReadOnly: true}
		agent.VolumeMounts = append(agent.VolumeMounts, mount)
	}
	pod.Spec.Volumes = append(pod.Spec.Volumes, core.Volume{
		Name: volume, VolumeSource: core.VolumeSource{DownwardAPI: source},
	})
}

// useImage has an init container bring Parley and the runtime into an image that lacks them. It also waits until the
// network is shut, since the image's links could put a program of the image's own in the place of Parley.
func (s *Sandbox) useImage(pod *core.Pod, agent *core.Container, probe string, spec sandbox.Spec) {
	const volume = "parley-programs"
	installer := core.Container{
		Name: installContainer, Image: agent.Image, ImagePullPolicy: agent.ImagePullPolicy,
		Command:         []string{link.Binary, link.InstallVerb, probe, s.ShutWithin.String(), spec.Runtime},
		Resources:       agent.Resources,
		SecurityContext: unprivileged(), TerminationMessagePolicy: agent.TerminationMessagePolicy,
	}
	addFolder(pod, &installer, volume, link.InstallTo, core.StorageMediumDefault)
	pod.Spec.InitContainers = append([]core.Container{installer}, pod.Spec.InitContainers...)
	agent.Image = spec.Root.Image
	mount := core.VolumeMount{Name: volume, MountPath: link.Installed, ReadOnly: true}
	agent.VolumeMounts = append(agent.VolumeMounts, mount)
}

// checkConfined refuses what would let the agent out. It is for the template, and again for each Pod as the cluster's
// webhooks have left it.
func checkConfined(spec core.PodSpec) error {
	for name, set := range map[string]bool{
		"hostNetwork":                  spec.HostNetwork,
		"hostPID":                      spec.HostPID,
		"hostIPC":                      spec.HostIPC,
		"shareProcessNamespace":        isTrue(spec.ShareProcessNamespace),
		"automountServiceAccountToken": isTrue(spec.AutomountServiceAccountToken),
	} {
		if set {
			return fmt.Errorf("`%s` would let the agent out of its sandbox", name)
		}
	}
	for _, c := range spec.Containers {
		for _, mount := range c.VolumeMounts {
			mounted := func(v core.Volume) bool { return v.Name == mount.Name && hasToken(v) }
			if c.Name == agentContainer && slices.ContainsFunc(spec.Volumes, mounted) {
				return errors.New("the volume " + mount.Name + " would give the agent a service account's token")
			}
		}
	}
	return nil
}

func isTrue(flag *bool) bool { return flag != nil && *flag }

func hasToken(v core.Volume) bool {
	isToken := func(source core.VolumeProjection) bool { return source.ServiceAccountToken != nil }
	return v.Projected != nil && slices.ContainsFunc(v.Projected.Sources, isToken)
}
