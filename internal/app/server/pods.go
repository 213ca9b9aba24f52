package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"parley/internal/app/config"
	"parley/internal/workspace/pod"
	"parley/internal/workspace/snapshot"
)

const (
	// podSlots is how many Pods a server has at once, unless the owner says. Its own memory is no guide to that.
	podSlots = 200
	// checkPodWithin bounds the start's wait for its first Pods.
	checkPodWithin = 45 * time.Second
)

var errSlowPod = fmt.Errorf("no Pod was ready within %s", checkPodWithin)

func openKubernetes(ctx context.Context, cfg *config.Config, _ []string) (openedSandbox, error) {
	c := cfg.Cluster
	pods, err := pod.New(pod.Options{
		Kubeconfig: c.Kubeconfig, Namespace: c.Namespace, Image: c.Image, Template: c.Template, Probe: c.Probe,
	})
	if err != nil {
		return openedSandbox{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, checkPodWithin, errSlowPod)
	defer cancel()
	summary := "Pods work in the namespace " + pods.Namespace + ", and their network is shut"
	caveat, err := pods.Check(ctx, cfg.DataDir)
	if errors.Is(err, pod.ErrNoRoom) || errors.Is(err, errSlowPod) {
		// A full cluster must not keep a server from starting. Each Pod is checked before its agent starts.
		summary = "the cluster answers"
		caveat = fmt.Sprintf("no Pod could be tried yet (%v)", err)
	} else if err != nil {
		return openedSandbox{}, err
	}
	layersErr := snapshot.CheckLayers(cfg.DataDir)
	if layersErr != nil {
		summary += fmt.Sprintf("; each thread's base is copied, since the data folder is on no volume (%v)", layersErr)
	}
	return openedSandbox{
		sandbox:      pods,
		summary:      summary,
		caveat:       caveat,
		hide:         func(...string) {},
		owner:        pods.Owner(),
		servesSpares: true,
		overlays:     layersErr == nil,
		roots:        true,
		sweep:        pods.Sweep,
	}, nil
}
