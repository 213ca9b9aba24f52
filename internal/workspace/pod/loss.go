package pod

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/snapshot"
)

const (
	// explainWithin is how long a busy cluster gets to report a Pod's end.
	explainWithin = 30 * time.Second
	askEvery      = 500 * time.Millisecond
)

const wasDeleted = "its Pod was deleted"

// causeOfLoss is for sandbox.Lost, when the last fetch has failed.
func (r *running) causeOfLoss(fetchErr error) string {
	switch {
	case errors.Is(fetchErr, snapshot.ErrTooBig):
		return "its files were too many or too large to save"
	case errors.Is(fetchErr, snapshot.ErrNoRoom):
		return "the server's disk had too little room for its files"
	case !r.session.IsClosed():
		return "its files could not be fetched from its Pod"
	}
	return cmp.Or(r.awaitCauseOfEnd(), "the connection to its Pod was lost")
}

// awaitCauseOfEnd asks until the cluster has said how the Pod ended, since the link ends before the kubelet reports.
func (r *running) awaitCauseOfEnd() string {
	if pod := r.lastSeen.Load(); pod != nil && causeOfEnd(pod) != "" {
		return causeOfEnd(pod)
	}
	ctx, cancel := context.WithTimeout(context.Background(), explainWithin)
	defer cancel()
	for ctx.Err() == nil {
		pod, err := r.cluster.get(ctx, r.name)
		if apierrors.IsNotFound(err) {
			return wasDeleted
		}
		if err == nil {
			if cause := causeOfEnd(pod); cause != "" || pod.Status.Phase == core.PodSucceeded {
				return cause
			}
		}
		time.Sleep(askEvery)
	}
	return ""
}

// causeOfEnd is "" if the cluster has not ended the Pod, or has not yet said so.
func causeOfEnd(pod *core.Pod) string {
	if pod.Status.Reason == "Evicted" {
		// Only the message tells a Pod's own limit from its node's want.
		if strings.Contains(pod.Status.Message, "exceed") && strings.Contains(pod.Status.Message, "limit") {
			return "its Pod was evicted for using more than the agent's max_disk"
		}
		return "its Pod was evicted"
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == core.DisruptionTarget && c.Status == core.ConditionTrue {
			return "its Pod was evicted"
		}
	}
	if pod.DeletionTimestamp != nil {
		return wasDeleted
	}
	for _, c := range pod.Status.ContainerStatuses {
		ended := c.State.Terminated
		switch {
		// The first process ends well when only its link has failed.
		case c.Name != agentContainer || ended == nil || ended.ExitCode == 0:
		case ended.ExitCode == link.ExitOpened:
			return "the cluster no longer kept its Pod off the network"
		case ended.Reason == "OOMKilled":
			return "its Pod ran out of memory"
		case hasEnded(pod):
			return "its Pod was killed"
		}
	}
	return ""
}
