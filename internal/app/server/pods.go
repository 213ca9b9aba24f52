package server

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"

	"parley/internal/app/config"
	"parley/internal/store"
	"parley/internal/workspace/image"
	"parley/internal/workspace/pod"
	"parley/internal/workspace/snapshot"
)

const (
	// podSlots is how many Pods a server has at once, unless the owner says. Its own memory is no guide to that.
	podSlots = 200
	// checkPodWithin bounds the start's wait for its first Pods.
	checkPodWithin      = 45 * time.Second
	checkRegistryWithin = 10 * time.Second
)

var errSlowPod = fmt.Errorf("no Pod was ready within %s", checkPodWithin)

func openKubernetes(ctx context.Context, cfg *config.Config, _ []string) (openedSandbox, error) {
	c := cfg.Cluster
	bases, err := openBaseImages(c)
	if err != nil {
		return openedSandbox{}, err
	}
	pods, err := pod.New(pod.Options{
		Kubeconfig: c.Kubeconfig, Namespace: c.Namespace, Image: c.Image, Template: c.Template, Probe: c.Probe,
		ReconnectFor: c.ReconnectFor, Bases: bases,
	})
	if err != nil {
		return openedSandbox{}, err
	}
	checkingPod, cancel := context.WithTimeoutCause(ctx, checkPodWithin, errSlowPod)
	defer cancel()
	summary := "Pods work in the namespace " + pods.Namespace + ", and their network is shut"
	caveat, err := pods.Check(checkingPod, cfg.DataDir)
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
	if bases != nil {
		if err := checkBaseImages(ctx, bases, layersErr); err != nil {
			caveat = strings.TrimPrefix(fmt.Sprintf("%s; nodes keep no bases (%v)", caveat, err), "; ")
		} else {
			summary += "; bases go to " + bases.String() + ", for nodes to keep"
		}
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
		pods:         pods,
	}, nil
}

// openBaseImages gives nil without a registry.
func openBaseImages(c config.Cluster) (*image.Bases, error) {
	if c.Registry == "" {
		return nil, nil
	}
	return image.NewBases(c.Registry, c.Image, authn.DefaultKeychain)
}

// checkBaseImages is no reason not to start, since a Pod can be sent its base.
func checkBaseImages(ctx context.Context, bases *image.Bases, layersErr error) error {
	if layersErr != nil {
		return errors.New("that needs the data folder on a volume")
	}
	ctx, cancel := context.WithTimeout(ctx, checkRegistryWithin)
	defer cancel()
	return bases.Check(ctx)
}

// usePods is what a node does besides for sandboxes that are Pods.
func (p *Parts) usePods(pods *pod.Sandbox) {
	pods.Log = p.Log
	p.Launcher.Remote = true
	p.SweepSandboxes = pods.Sweep
	p.DeleteBaseImages = pods.DeleteImages
	pods.IsSwept = func(ctx context.Context, base string) (bool, error) {
		row, err := p.Store.GetBase(ctx, base)
		if store.NotFound(err) {
			return true, nil
		}
		return !row.Stored(), err
	}
}
