package pulls

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/gateway/git"
	"parley/internal/store"
	"parley/internal/store/jobs"
	"parley/internal/surface"
)

const (
	// gatherFor is how long a look waits to begin, so that a burst of webhooks makes one look.
	gatherFor = time.Second
	// lostAfter is the age at which a look that was asked for and has not begun counts as lost.
	lostAfter = 15 * time.Second
	// lookFor bounds a look, with its logs.
	lookFor = 2 * time.Minute
	// sleepUpTo is the longest wait that a job spends running. River starts a scheduled job some seconds late.
	sleepUpTo = 5 * time.Second
	// maxFailures is how often a look that fails is tried again before it is left to the sweep.
	maxFailures = 4

	// A look makes about 7 calls, so the sweep takes about 1,000 of the 5,000 that GitHub allows in an hour.
	sweepEvery = 5 * time.Minute
	maxSwept   = 12
	// A tie is due after a quarter of the time for which it has been quiet, within sweepEvery and maxRest. After
	// quietFor only a webhook leads to a look.
	maxRest  = 6 * time.Hour
	quietFor = 30 * 24 * time.Hour
	// maxCaughtUp is how many of an agent's ties get a look when its app begins to listen.
	maxCaughtUp = 10
)

// lookJob looks at one tie.
type lookJob struct {
	Tie string `json:"tie"`
	// Wait is spent first.
	Wait time.Duration `json:"wait,omitempty"`
	// Revision, unless it is 0, is the tie's when the job was added. Another look since then makes the job needless.
	Revision int64 `json:"revision,omitempty"`
	Failures int   `json:"failures,omitempty"`
}

func (lookJob) Kind() string { return "look_at_pull" }

type sweepJob struct{}

func (sweepJob) Kind() string { return "sweep_pulls" }

// Register gives the runner the ties' jobs.
func (s *Service) Register(r *jobs.Runner) {
	jobs.HandleWithin(r, lookFor, s.runLook)
	jobs.Handle(r, s.probe)
	jobs.Handle(r, s.sweep)
	r.Schedule(river.PeriodicInterval(sweepEvery), s.nextSweep)
}

// poke asks for a look, unless one is about to begin. It also makes the tie due, in case that job is lost.
func poke(ctx context.Context, tx *store.Tx, id string) error {
	now := time.Now()
	poked, err := tx.PokePull(ctx, store.At(now), id, store.At(now.Add(-lostAfter)))
	if err != nil || poked == 0 {
		return err
	}
	return lookLater(ctx, tx, lookJob{Tie: id}, gatherFor)
}

func lookLater(ctx context.Context, tx *store.Tx, job lookJob, after time.Duration) error {
	if after > sleepUpTo {
		return tx.AddJob(ctx, job, &river.InsertOpts{ScheduledAt: time.Now().Add(after)})
	}
	job.Wait = after
	return tx.AddJob(ctx, job, nil)
}

func (s *Service) runLook(ctx context.Context, job lookJob) error {
	select {
	case <-time.After(job.Wait):
	case <-ctx.Done():
		return ctx.Err()
	}
	tie, err := s.beginLook(ctx, job)
	if store.NotFound(err) {
		return nil
	}
	if err != nil || job.Revision != 0 && job.Revision != tie.Revision {
		return err
	}
	err = s.look(ctx, tie)
	if err == nil {
		return nil
	}
	s.Log.Warn("cannot look at a pull request", "repository", tie.URL, "number", tie.Number, "err", err)
	failure := surface.Classify(err)
	if !failure.Temporary() || job.Failures == maxFailures {
		return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return tx.SetPullDue(ctx, tie.ID, nextDue(tie.State, tie.ChangedAt.Time, time.Now()))
		})
	}
	retry := lookJob{Tie: tie.ID, Revision: tie.Revision, Failures: job.Failures + 1}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return lookLater(ctx, tx, retry, max(failure.RetryAfter, 4*time.Second<<(2*job.Failures)))
	})
}

// beginLook reads the tie. What happens after that needs a look of its own.
func (s *Service) beginLook(ctx context.Context, job lookJob) (tie store.Pull, err error) {
	if job.Revision != 0 {
		return s.Store.GetPull(ctx, job.Tie)
	}
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		tie, err = tx.BeginPullLook(ctx, job.Tie)
		return err
	})
	return tie, err
}

// nextDue is when the sweep is to look at a tie, or zero for never.
func nextDue(state forge.State, changed, now time.Time) store.Time {
	quiet := now.Sub(changed)
	if state == forge.Closed || state == forge.Merged || quiet > quietFor {
		return store.Time{}
	}
	return store.At(now.Add(min(max(quiet/4, sweepEvery), maxRest)))
}

// nextSweep is nil unless a tie is due. So a server without ties writes nothing, and one without a forge reads nothing.
func (s *Service) nextSweep() river.JobArgs {
	if !s.hasForge() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// After an error the job asks again, and reports what it gets.
	due, err := s.due(ctx)
	if err == nil && len(due) == 0 {
		return nil
	}
	return sweepJob{}
}

// due lists the ties that have been due the longest.
func (s *Service) due(ctx context.Context) ([]store.Pull, error) {
	now := time.Now()
	return s.Store.DuePulls(ctx, store.At(now), store.At(now.Add(2*maxRest)), maxSwept)
}

func (s *Service) sweep(ctx context.Context, _ sweepJob) error {
	due, err := s.due(ctx)
	if err != nil || len(due) == 0 {
		return err
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, tie := range due {
			if err := poke(ctx, tx, tie.ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// CatchUp looks at the ties that are likeliest to have news which came while an agent's app was not listening.
func (s *Service) CatchUp(ctx context.Context, tx *store.Tx, of chat.AgentID) error {
	ids, err := tx.RecentPulls(ctx, of, maxCaughtUp)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := lookLater(ctx, tx, lookJob{Tie: id}, gatherFor); err != nil {
			return err
		}
	}
	return nil
}

// Revisit asks for a look at each of a conversation's open pull requests, and at any that it owes an answer.
// News waits while a conversation is busy, so the end of each turn calls this.
func (s *Service) Revisit(ctx context.Context, tx *store.Tx, id chat.ConversationID) error {
	ties, err := tx.PullsOf(ctx, id)
	if err != nil {
		return err
	}
	for _, tie := range ties {
		progress, err := progressOf(tie)
		if err != nil {
			return err
		}
		if over := tie.State == forge.Closed || tie.State == forge.Merged; over && progress.Asked == nil {
			continue
		}
		if err := poke(ctx, tx, tie.ID); err != nil {
			return err
		}
	}
	return nil
}

// Changed asks for a look at those of an agent's ties that a change may bear on.
func (s *Service) Changed(ctx context.Context, of chat.AgentID, c forge.Change) error {
	named, based, err := s.affected(ctx, of, c)
	if err != nil || len(named)+len(based) == 0 {
		return err
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, id := range named {
			if err := poke(ctx, tx, id); err != nil {
				return err
			}
		}
		return baseMoved(ctx, tx, based)
	})
}

// affected lists the ties that a change names, and those whose base it has moved, the last changed first.
func (s *Service) affected(ctx context.Context, of chat.AgentID, c forge.Change) (named, based []string, _ error) {
	repo := git.Repo{URL: c.Repository}
	if c.Number != 0 {
		ties, err := s.Store.PullsNumbered(ctx, of, c.Number)
		for _, tie := range ties {
			if repo.Is(tie.URL) {
				named = append(named, tie.ID)
			}
		}
		return named, nil, err
	}
	ties, err := s.Store.OpenPulls(ctx, of)
	for _, tie := range ties {
		switch {
		// A commit and a conversation's own branch are the same after the repository has been renamed.
		case c.Commit != "" && c.Commit == tie.Tip, c.Branch == tie.Head:
			named = append(named, tie.ID)
		case c.Branch != "" && c.Branch == tie.Base && repo.Is(tie.URL):
			based = append(based, tie.ID)
		}
	}
	return named, based, err
}
