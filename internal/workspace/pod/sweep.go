package pod

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A Pod that runs ends by itself once its link does. So a dead server leaves only Pods that have ended, and Pods that
// have not begun. A server that waits for one of those says so on the Pod. Hence a sweep needs no word of whose a Pod
// is, and several installations can share a namespace.

const (
	// wantedAnnotation has the time at which a server last said that it waits for the Pod.
	wantedAnnotation = "parley/wanted-at"
	renewEvery       = 20 * time.Second
	// abandonedAfter allows for a few failed renewals, and for clocks that differ.
	abandonedAfter = 90 * time.Second
)

func wantedNow() string { return time.Now().UTC().Format(time.RFC3339) }

func (c *cluster) renew(ctx context.Context, name string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, wantedAnnotation, wantedNow())
	return c.pods(http.MethodPatch).SetHeader("Content-Type", string(types.MergePatchType)).Name(name).
		Timeout(answerWithin).Body(patch).Do(ctx).Error()
}

// Sweep deletes the Pods that no server has.
func (s *Sandbox) Sweep(ctx context.Context) error {
	list := &core.PodList{}
	err := s.cluster.pods(http.MethodGet).Param("labelSelector", RoleLabel+" in ("+SandboxRole+","+WitnessRole+")").
		Param("fieldSelector", "status.phase!=Running").Do(ctx).Into(list)
	if err != nil {
		return fmt.Errorf("list the Pods: %w", err)
	}
	var errs []error
	for _, pod := range list.Items {
		wantedAt, err := time.Parse(time.RFC3339, pod.Annotations[wantedAnnotation])
		if err == nil && pod.DeletionTimestamp == nil && (hasEnded(&pod) || time.Since(wantedAt) > abandonedAfter) {
			errs = append(errs, s.cluster.remove(ctx, pod.Name))
		}
	}
	return errors.Join(errs...)
}
