package jobs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"parley/internal/store"
)

// nodePeriod is how often each node does its own jobs, and the longest that one of them may take.
const nodePeriod = 10 * time.Minute

// OnEachNode has every node do a job when the node starts, and then once in each nodePeriod. It is for work on a
// node's own disk or memory. A node does these jobs one at a time, in the order in which they were registered.
func OnEachNode[T river.JobArgs](r *Runner, job T, do func(context.Context) error) {
	work := func(ctx context.Context, _ T) error { return do(ctx) }
	river.AddWorker(r.workers, &worker[T]{do: work, timeout: nodePeriod, log: r.log})
	r.nodeJobs = append(r.nodeJobs, job)
}

// nodeQueue names the queue that only this node works on. River allows few characters in a queue's name.
func nodeQueue(node string) string { return fmt.Sprintf("node_%.8x", sha256.Sum256([]byte(node))) }

// fanOutJob fills every node's queue. Only River's leader adds periodic jobs, so a node cannot schedule its own.
type fanOutJob struct{}

func (fanOutJob) Kind() string { return "add_node_jobs" }

func (r *Runner) scheduleNodeJobs() {
	Handle(r, r.fanOut)
	construct := func() (river.JobArgs, *river.InsertOpts) { return fanOutJob{}, nil }
	r.periodic = append(r.periodic, river.NewPeriodicJob(river.PeriodicInterval(nodePeriod), construct, nil))
}

func (r *Runner) fanOut(ctx context.Context, _ fanOutJob) error {
	nodes, err := r.store.ListNodes(ctx)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if err := r.addNodeJobs(ctx, node.ID); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) addNodeJobs(ctx context.Context, node string) error {
	return r.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, job := range r.nodeJobs {
			if err := tx.AddJob(ctx, job, &river.InsertOpts{Queue: nodeQueue(node)}); err != nil {
				return err
			}
		}
		return nil
	})
}
