package pod

import (
	"slices"
	"strings"

	core "k8s.io/api/core/v1"

	"parley/internal/workspace/image"
)

// pullFailures are the kubelet's reasons for a container that has no image. The kubelet backs off after a pull has
// failed, and a thread is better told than kept waiting.
var pullFailures = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}

// pullCauses go by the words of the kubelet, containerd and CRI-O. The first that fits counts.
var pullCauses = []struct {
	words []string
	cause string
}{
	{[]string{"invalidimagename"}, "its name is not valid"},
	{[]string{"errimageneverpull"}, "the node lacks it, and the Pod template's `imagePullPolicy` is Never"},
	{[]string{"no space left"}, "the node's disk is full"},
	{[]string{"no match for platform", "no image found in"}, "it is not built for the node's processor"},
	{[]string{"too many requests", "toomanyrequests"}, "the registry limits how often it may be asked"},
	{[]string{"x509:", "http response to https"}, "the node does not trust its connection to the registry"},
	{
		[]string{"unauthorized", "forbidden", "denied", "authorization failed", "failed to authorize"},
		"it is private or does not exist, and the Pod template's `imagePullSecrets` do not open it",
	},
	{[]string{"dial tcp", "timeout", "deadline exceeded"}, "the node cannot reach the registry"},
	{[]string{"not found", "manifest unknown", "name unknown"}, "the registry has no such image"},
}

// failedPull is nil unless a container's image could not be pulled.
func failedPull(c core.ContainerStatus) error {
	waiting := c.State.Waiting
	// The kubelet holds pulls back when many Pods start at once, and lets them through later.
	if waiting == nil || !slices.Contains(pullFailures, waiting.Reason) || strings.Contains(waiting.Message, "QPS") {
		return nil
	}
	details := waiting.Reason + ": " + waiting.Message
	words := strings.ToLower(details)
	for _, known := range pullCauses {
		if slices.ContainsFunc(known.words, func(word string) bool { return strings.Contains(words, word) }) {
			return &image.NotPulled{Cause: known.cause, Details: details}
		}
	}
	return &image.NotPulled{Cause: "the node's attempt failed", Details: details}
}
