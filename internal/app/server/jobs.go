package server

import (
	"context"
	"time"

	"parley/internal/store"
	"parley/internal/store/jobs"
	"parley/internal/workspace/disk"
)

// The periodic jobs. They carry no arguments, since each finds its work in the database or on the disk.
type (
	indexJob          struct{}
	forgetIdleJob     struct{}
	checkSnapshotsJob struct{}
	sweepStraysJob    struct{}
	checkBasesJob     struct{}
	sweepBasesJob     struct{}
	pruneRowsJob      struct{}
	sweepPodsJob      struct{}

	pruneFilesJob   struct{}
	leftoversJob    struct{}
	countDamagedJob struct{}
	tendCopiesJob   struct{}
	tidyBasesJob    struct{}
	sweepMirrorsJob struct{}
)

// fillMirrorJob downloads a repository's whole history to the node that added the job.
type fillMirrorJob struct {
	URL string `json:"url"`
}

func (fillMirrorJob) Kind() string { return "fill_mirror" }

func (indexJob) Kind() string          { return "index_turns" }
func (forgetIdleJob) Kind() string     { return "forget_idle" }
func (checkSnapshotsJob) Kind() string { return "check_snapshots" }
func (sweepStraysJob) Kind() string    { return "sweep_strays" }
func (checkBasesJob) Kind() string     { return "check_bases" }
func (sweepBasesJob) Kind() string     { return "sweep_bases" }
func (pruneRowsJob) Kind() string      { return "prune_rows" }
func (sweepPodsJob) Kind() string      { return "sweep_pods" }
func (pruneFilesJob) Kind() string     { return "prune_files" }
func (leftoversJob) Kind() string      { return "save_leftovers" }
func (countDamagedJob) Kind() string   { return "count_damaged" }
func (tendCopiesJob) Kind() string     { return "tend_copies" }
func (tidyBasesJob) Kind() string      { return "tidy_bases" }
func (sweepMirrorsJob) Kind() string   { return "sweep_mirrors" }

// newJobs lists all the jobs that a node works on.
func (n *Node) newJobs() *jobs.Runner {
	r := jobs.New(n.Store, n.Member.ID, n.Log)
	n.triggers.Register(r)
	n.pulls.Register(r)
	n.schedules.Register(r)
	n.environments.Register(r)
	n.tendMirrors(r)
	jobs.Handle(r, n.Ops.WorkOutChanges)

	jobs.Every(r, 10*time.Second, indexJob{}, n.Ops.Index)
	jobs.Every(r, 10*time.Minute, forgetIdleJob{}, n.forgetIdle)
	jobs.Every(r, 10*time.Minute, checkSnapshotsJob{}, n.trees.Scrub)
	jobs.Every(r, 10*time.Minute, checkBasesJob{}, n.bases.Scrub)
	jobs.Every(r, 10*time.Minute, sweepBasesJob{}, n.bases.Sweep)
	jobs.Every(r, time.Hour, sweepStraysJob{}, n.trees.SweepStrays)
	jobs.Every(r, time.Hour, pruneRowsJob{}, n.inbox.Prune)
	if n.SweepSandboxes != nil {
		jobs.Every(r, 30*time.Second, sweepPodsJob{}, n.SweepSandboxes)
	}

	jobs.OnEachNode(r, pruneFilesJob{}, n.files.Prune)
	jobs.OnEachNode(r, leftoversJob{}, n.runner.Leftovers)
	jobs.OnEachNode(r, countDamagedJob{}, n.trees.CountDamaged)
	jobs.OnEachNode(r, tendCopiesJob{}, n.tendCopies)
	jobs.OnEachNode(r, tidyBasesJob{}, n.bases.Tidy)
	return r
}

// tendMirrors has jobs fill this node's mirrors, and remove those that are not worth their room.
func (n *Node) tendMirrors(r *jobs.Runner) {
	mirrors := n.Launcher.Mirrors
	mirrors.Room = func() int64 { return disk.Room(n.Launcher.Dir) }
	jobs.OnEachNode(r, sweepMirrorsJob{}, mirrors.Sweep)
	jobs.HandleLong(r, func(ctx context.Context, job fillMirrorJob) error { return mirrors.Fill(ctx, job.URL) })
	mirrors.Later = func(ctx context.Context, url string) error {
		return n.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return jobs.AddLong(ctx, tx, n.Member.ID, fillMirrorJob{URL: url})
		})
	}
}

func (n *Node) forgetIdle(ctx context.Context) error {
	return n.Ops.ForgetIdle(ctx, n.settings.Get().ForgetAfter)
}
