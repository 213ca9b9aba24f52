package pod

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"parley/internal/workspace/pod/link"
)

const (
	// startWithin allows for an autoscaler and a large image.
	startWithin = 30 * time.Minute
	// answerWithin bounds one call to the API server, and a Pod's greeting.
	answerWithin = 30 * time.Second
	// retryEvery is how often a full quota, or an API server that is away, is tried again.
	retryEvery = 2 * time.Second
)

var errSlowStart = fmt.Errorf("it did not start within %s", startWithin)

// running is a Pod with its link.
type running struct {
	caller
	cluster *cluster
	name    string
	hello   link.Reply
	// baseInImage is true if the Pod's image has its base.
	baseInImage bool
	// lastSeen is the Pod as it was found to be ending. A moment later the cluster may have forgotten why.
	lastSeen atomic.Pointer[core.Pod]
}

// start creates a Pod, and greets it. It calls waiting while the cluster has no room. After a failure no Pod is left.
func (c *cluster) start(ctx context.Context, pod *core.Pod, hello link.Request, waiting func()) (*running, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startWithin, errSlowStart)
	defer cancel()
	r := &running{cluster: c, name: pod.Name}
	if err := r.start(ctx, pod, hello, waiting); err != nil {
		_ = r.remove() // a sweep takes what is left
		return nil, fmt.Errorf("start the Pod %s in the namespace %s: %w", pod.Name, c.namespace, err)
	}
	return r, nil
}

func (r *running) start(ctx context.Context, pod *core.Pod, hello link.Request, waiting func()) error {
	created, err := r.cluster.create(ctx, pod, waiting)
	if err != nil {
		return err
	}
	if err := checkConfined(created.Spec); err != nil {
		return fmt.Errorf("the cluster has changed it: %w", err)
	}
	if created.Labels[RoleLabel] != pod.Labels[RoleLabel] {
		return errors.New("the cluster has changed its label " + RoleLabel)
	}
	if err := r.cluster.awaitRunning(ctx, created, waiting); err != nil {
		return err
	}
	return r.connect(ctx, hello)
}

func (c *cluster) create(ctx context.Context, pod *core.Pod, waiting func()) (*core.Pod, error) {
	for {
		pod.Annotations[wantedAnnotation] = wantedNow()
		created := &core.Pod{}
		err := c.pods(http.MethodPost).Timeout(answerWithin).Body(pod).Do(ctx).Into(created)
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "exceeded quota") {
			return created, err
		}
		waiting()
		if !pause(ctx) {
			return nil, fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
	}
}

// pause reports false if ctx has ended.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(retryEvery):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func (c *cluster) awaitRunning(ctx context.Context, pod *core.Pod, waiting func()) error {
	for {
		var started bool
		var verdict error
		err := c.watch(ctx, pod.Name, renewEvery, func(now *core.Pod) bool {
			pod = now
			if unschedulable(pod) != "" {
				waiting()
			}
			started, verdict = hasStarted(pod)
			return started || verdict != nil
		})
		if started || verdict != nil {
			return verdict
		}
		if err == nil {
			err = c.renew(ctx, pod.Name)
		}
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return err
		}
		if ctx.Err() != nil || err != nil && !pause(ctx) {
			return fmt.Errorf("%w: %s", context.Cause(ctx), whyPending(pod))
		}
	}
}

// watch shows a Pod as it is and as it changes, until done reports true or the time is up.
func (c *cluster) watch(ctx context.Context, name string, within time.Duration, done func(*core.Pod) bool) error {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	changes, err := c.pods(http.MethodGet).Param("watch", "true").Param("fieldSelector", "metadata.name="+name).Watch(ctx)
	if err != nil {
		return err
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		pod, isPod := change.Object.(*core.Pod)
		if !isPod {
			break
		}
		if change.Type == watch.Deleted {
			pod.DeletionTimestamp = &pod.CreationTimestamp
		}
		if done(pod) {
			return nil
		}
	}
	if ctx.Err() == nil {
		return errors.New("the API server has ended the watch")
	}
	return nil
}

// hopeless are the reasons for which a container waits that time does not mend.
var hopeless = []string{"CreateContainerConfigError", "CreateContainerError", "CrashLoopBackOff"}

// hasStarted fails for a Pod whose agent's container will not run.
func hasStarted(pod *core.Pod) (bool, error) {
	if pod.DeletionTimestamp != nil {
		return false, errors.New("it was deleted")
	}
	if slices.ContainsFunc(pod.Status.InitContainerStatuses, foundNetworkOpen) {
		return false, link.ErrOpen
	}
	if hasEnded(pod) {
		return false, errors.New("it has ended: " + whyPending(pod))
	}
	for _, c := range statuses(pod) {
		if err := failedPull(c); err != nil {
			return false, err
		}
		if c.State.Waiting != nil && slices.Contains(hopeless, c.State.Waiting.Reason) {
			return false, fmt.Errorf("%s: %s", c.State.Waiting.Reason, c.State.Waiting.Message)
		}
		if isRunningAgent(c) {
			return true, nil
		}
	}
	return false, nil
}

func foundNetworkOpen(c core.ContainerStatus) bool {
	return c.Name == installContainer && c.State.Terminated != nil && c.State.Terminated.ExitCode == link.ExitOpened
}

func hasEnded(pod *core.Pod) bool {
	return pod.Status.Phase == core.PodSucceeded || pod.Status.Phase == core.PodFailed
}

func statuses(pod *core.Pod) []core.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// unschedulable is the scheduler's account of why a Pod has no node, or "".
func unschedulable(pod *core.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == core.PodScheduled && c.Status == core.ConditionFalse {
			return c.Reason + ": " + c.Message
		}
	}
	return ""
}

// whyPending is for the owner.
func whyPending(pod *core.Pod) string {
	causes := []string{string(pod.Status.Phase), pod.Status.Message, unschedulable(pod)}
	for _, c := range statuses(pod) {
		if waiting := c.State.Waiting; waiting != nil {
			causes = append(causes, waiting.Reason, waiting.Message)
		}
		if ended := c.State.Terminated; ended != nil && ended.ExitCode != 0 {
			causes = append(causes, ended.Reason, strings.TrimSpace(ended.Message))
		}
	}
	return strings.Join(slices.DeleteFunc(causes, func(cause string) bool { return cause == "" }), ", ")
}

// remove ends the link, which ends the Pod, and deletes what is left of that.
func (r *running) remove() error {
	if r.session != nil {
		r.session.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin)
	defer cancel()
	return r.cluster.remove(ctx, r.name)
}
