package pulls

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"parley/internal/domain/forge"
	"parley/internal/store"
)

const (
	// maxProbed is how many pull requests are asked about when their base moves. The rest are left to the sweep.
	maxProbed = 20
	// A forge needs a while to work out whether two branches merge. The wait doubles with each of maxProbes.
	firstProbeAfter = 5 * time.Second
	maxProbes       = 5
)

// probeJob asks only whether a pull request still merges, which takes one call where a look takes several.
type probeJob struct {
	Tie string `json:"tie"`
	// Before counts the probes that got no answer.
	Before int `json:"before,omitempty"`
}

func (probeJob) Kind() string { return "probe_pull" }

func baseMoved(ctx context.Context, tx *store.Tx, ties []string) error {
	for i, id := range ties {
		if err := tx.HastenPull(ctx, id, store.Now()); err != nil {
			return err
		}
		if i >= maxProbed {
			continue
		}
		if err := probeLater(ctx, tx, probeJob{Tie: id}); err != nil {
			return err
		}
	}
	return nil
}

func probeLater(ctx context.Context, tx *store.Tx, job probeJob) error {
	return tx.AddJob(ctx, job, &river.InsertOpts{ScheduledAt: time.Now().Add(firstProbeAfter << job.Before)})
}

// probe asks for a look if the answer is news. A probe that fails is made up for by the sweep.
func (s *Service) probe(ctx context.Context, job probeJob) error {
	tie, err := s.Store.GetPull(ctx, job.Tie)
	if store.NotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	host, ok := s.forgeOf(tie)
	if !ok || tie.State != forge.Open {
		return nil
	}
	progress, err := progressOf(tie)
	if err != nil {
		return err
	}
	pull, err := host.PullRequest(ctx, forge.Item{Repository: tie.URL, Number: tie.Number})
	if err != nil {
		s.Log.Warn("cannot ask whether a pull request merges", "repository", tie.URL, "number", tie.Number, "err", err)
		return nil
	}
	job.Before++
	conflicts := pull.Mergeable == forge.Conflicts
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		switch {
		case pull.Mergeable == forge.Unknown && job.Before < maxProbes:
			return probeLater(ctx, tx, job)
		case pull.Mergeable == forge.Unknown:
			return nil
		case conflicts != progress.Conflicts, conflicts && pull.Commit != progress.Dealt.Conflict.Head:
			return poke(ctx, tx, tie.ID)
		default:
			return nil
		}
	})
}
