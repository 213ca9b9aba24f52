package environment

import (
	"context"
	"errors"
	"slices"
	"time"

	"parley/internal/store"
	"parley/internal/store/jobs"
)

// The stages of a claimed build.
const (
	// queued means that the build waits in the background, and is left out if it turns out to be needless.
	queued = "queued"
	// wanted means that someone waits for the build, which has not begun.
	wanted = "wanted"
	// running means that the build has begun.
	running = "running"
)

const (
	// claimFor is how long a claim counts on a live node. It only matters if a build could not store its end.
	claimFor = buildFor + 10*time.Minute
	// pollEvery is how often someone who waits looks at a build and at its node.
	pollEvery = 500 * time.Millisecond
)

// isLive reports whether a node is going to end the row's build. A node that is draining runs no jobs.
func (r row) isLive(nodes []store.Node) bool {
	works := func(n store.Node) bool { return n.Term == r.Term && n.Room >= 0 }
	return r.Build != "" && time.Since(r.ClaimedAt.Time) < claimFor && slices.ContainsFunc(nodes, works)
}

// claim has this node build an environment, unless a build is coming that is as good, or the row has changed since it
// was read. A build that is wanted takes the place of one that is only queued.
func (m *Manager) claim(ctx context.Context, r row, job buildJob) error {
	nodes, err := m.Store.ListNodes(ctx)
	if err != nil {
		return err
	}
	stage := queued
	if job.Wanted {
		stage = wanted
	}
	overtakes := stage == wanted && r.Stage == queued
	own := slices.IndexFunc(nodes, func(n store.Node) bool { return n.ID == m.Node && n.Room >= 0 })
	if own < 0 || r.isLive(nodes) && !overtakes {
		return nil
	}
	job.Environment = r.ID
	job.Build = store.NewID()
	claim := store.ClaimBuildParams{
		ID: r.ID, Build: job.Build, Stage: stage, Term: nodes[own].Term, ClaimedAt: store.Now(),
		SeenBuild: r.Build, SeenStage: r.Stage, EndedAt: r.EndedAt,
	}
	return m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		claimed, err := tx.ClaimBuild(ctx, claim)
		if err != nil || claimed == 0 {
			return err
		}
		return jobs.AddLong(ctx, tx, m.Node, job)
	})
}

// awaitBuild returns the row once a build has ended since r was read. It has this node build whenever no live node is.
func (m *Manager) awaitBuild(ctx context.Context, r row) (row, error) {
	ended := r.EndedAt
	for r.EndedAt.Equal(ended.Time) {
		_, endedHere := m.buildEnded.Watch()
		if err := m.claim(ctx, r, buildJob{Wanted: true}); err != nil {
			return r, err
		}
		select {
		case <-endedHere:
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return r, context.Cause(ctx)
		}
		var err error
		if r, err = m.read(ctx, r.ID); err != nil {
			return r, err
		}
	}
	return r, nil
}

// errOvertaken means that a build's claim has gone to another build, or that its environment was dropped.
var errOvertaken = errors.New("another build has taken over")
