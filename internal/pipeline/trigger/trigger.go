// Package trigger starts conversations that nobody asked for just now. A firing is stored once under its key,
// and then begins a fresh conversation.
package trigger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/lib/live"
	"parley/internal/lib/panics"
	"parley/internal/lib/secret"
	"parley/internal/store"
	"parley/internal/store/jobs"
	"parley/internal/surface"
)

// TooLate is how long after its time a run is still started.
const TooLate = time.Hour

// Firing is a run that is due.
type Firing struct {
	Key   string
	Agent chat.AgentID
	agent.Run
	At time.Time
}

// ErrPermanent marks a failure that trying again would not mend.
var ErrPermanent = errors.New("it is given up")

// Triggers stores firings, and begins their runs in jobs.
type Triggers struct {
	Store  *store.Store
	Agents *live.Value[agent.Set]
	Apps   *live.Value[surface.Apps]
	Masker *secret.Masker
	// PublicURL is the console's address, or empty if the owner has set none.
	PublicURL string
	// Begin starts a firing's conversation, unless it has done so before. It gives no id if the firing is not wanted.
	Begin func(context.Context, Firing) (chat.ConversationID, error)
	Log   *slog.Logger
}

// Register gives the runner the triggers' jobs.
func (t *Triggers) Register(r *jobs.Runner) {
	jobs.Handle(r, t.beginRun)
	jobs.Handle(r, t.reportRun)
	jobs.Every(r, 10*time.Minute, adoptFiringsJob{}, t.adoptFirings)
	jobs.Handle(r, t.FollowSchedules)
	r.Schedule(EveryMinute{}, t.nextFollowJob)
}

// beginRunJob begins the run of one firing. The run's text stays in the firing's row, which is deleted as soon as the
// run has begun, whereas River keeps a job for a while.
type beginRunJob struct {
	Key string `json:"key"`
}

func (beginRunJob) Kind() string { return "begin_run" }

// InsertOpts allows one job for each firing, with enough attempts to last until the run is too late.
func (beginRunJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{
		MaxAttempts: 2 * int(TooLate/jobs.RetryAfter),
		UniqueOpts:  river.UniqueOpts{ByArgs: true},
		// Other jobs go first, so that firings which wait for a surface that is down do not hold them up.
		Priority: river.PriorityDefault + 1,
	}
}

// fire stores a firing with its job.
func (t *Triggers) fire(ctx context.Context, tx *store.Tx, key string, id chat.AgentID, run agent.Run) error {
	text, err := json.Marshal(run)
	if err != nil {
		return err
	}
	row := store.AddFiringParams{ID: key, Agent: id, Run: string(text), CreatedAt: store.Now()}
	if err := tx.AddFiring(ctx, row); err != nil {
		return err
	}
	return tx.AddJob(ctx, beginRunJob{Key: key}, nil)
}

func (t *Triggers) beginRun(ctx context.Context, job beginRunJob) error {
	row, err := t.Store.GetFiring(ctx, job.Key)
	if store.NotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	f := Firing{Key: row.ID, Agent: row.Agent, At: row.CreatedAt.Time}
	begun, err := t.begin(ctx, &f, row.Run)
	if errors.Is(err, ErrPermanent) || panics.Is(err) {
		t.Log.Error("a trigger's run did not start", "agent", row.Agent, "err", err)
	} else if err != nil {
		return err
	}
	return t.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.DeleteFiring(ctx, job.Key); err != nil {
			return err
		}
		if begun == "" || !f.Review {
			return nil
		}
		return tx.AddJob(ctx, t.reportOf(f, begun), nil)
	})
}

// begin fills in a firing from its stored run, and starts its conversation if it is wanted.
func (t *Triggers) begin(ctx context.Context, f *Firing, run string) (_ chat.ConversationID, err error) {
	defer panics.Recover(&err)
	if time.Since(f.At) > TooLate {
		return "", fmt.Errorf("it is over an hour late, so %w", ErrPermanent)
	}
	if err := json.Unmarshal([]byte(run), &f.Run); err != nil {
		return "", err
	}
	if f.Cause == nil || !f.Cause.Gathering {
		return t.Begin(ctx, *f)
	}
	err = t.gather(ctx, *f)
	switch {
	case err == nil, errors.Is(err, errUnwanted):
		return "", nil
	case !surface.Classify(err).Temporary():
		return "", fmt.Errorf("%w, so %w", err, ErrPermanent)
	}
	return "", afterThrottle(err)
}

// adoptFiringsJob adds the jobs that firings lack. Storage format 9 had no such jobs, and `parley migrate` copies none.
type adoptFiringsJob struct{}

func (adoptFiringsJob) Kind() string { return "adopt_firings" }

func (t *Triggers) adoptFirings(ctx context.Context) error {
	keys, err := t.Store.ListFirings(ctx)
	if err != nil || len(keys) == 0 {
		return err
	}
	return t.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, key := range keys {
			if err := tx.AddJob(ctx, beginRunJob{Key: key}, nil); err != nil {
				return err
			}
		}
		return nil
	})
}
