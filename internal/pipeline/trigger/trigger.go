// Package trigger starts conversations that nobody asked for just now. A firing is stored once under its key,
// and then begins a fresh conversation that takes no follow-up.
package trigger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/lib/live"
	"parley/internal/lib/panics"
	"parley/internal/store"
	"parley/internal/store/cluster"
)

// tooLate is how long after its time a run is still started.
const tooLate = time.Hour

// Firing is a run that is due.
type Firing struct {
	Key   string
	Agent chat.AgentID
	agent.Run
	At time.Time
}

// ErrHopeless marks a failure that trying again would not mend.
var ErrHopeless = errors.New("it is given up")

// Options are what triggers need.
type Options struct {
	Store  *store.Store
	Agents *live.Value[agent.Set]
	Member *cluster.Member
	// Begin starts a firing's conversation, unless it has before.
	Begin func(context.Context, Firing) error
	Log   *slog.Logger
}

// Triggers stores firings and begins them. Its lanes are their keys.
type Triggers struct {
	Lanes *cluster.Lanes
	Options
}

// New returns triggers that begin nothing until their Lanes run.
func New(o Options) *Triggers {
	t := &Triggers{Options: o}
	t.Lanes = cluster.NewLanes("firing", t, o.Log)
	return t
}

func (t *Triggers) fire(ctx context.Context, tx *store.Tx, key string, a chat.AgentID, run agent.Run) error {
	text, err := json.Marshal(run)
	t.Lanes.NotifyAfter(tx, key)
	return errors.Join(err, tx.AddFiring(ctx, store.AddFiringParams{ID: key, Agent: a, Run: string(text), CreatedAt: store.Now()}))
}

// Pending implements cluster.Work.
func (t *Triggers) Pending(ctx context.Context) ([]string, error) { return t.Store.ListFirings(ctx) }

// Do implements cluster.Work.
func (t *Triggers) Do(ctx context.Context, key string, _ <-chan struct{}) error {
	if t.Member.Duty(cluster.Triggers) == nil {
		return nil
	}
	row, err := t.Store.GetFiring(ctx, key)
	if store.NotFound(err) {
		return nil
	}
	f := Firing{Key: key, Agent: row.Agent, At: row.CreatedAt.Time}
	if err := errors.Join(err, json.Unmarshal([]byte(row.Run), &f.Run)); err != nil {
		return err
	}
	if err = fmt.Errorf("it is over an hour late, so %w", ErrHopeless); time.Since(f.At) <= tooLate {
		err = panics.Catch(func() error { return t.Begin(ctx, f) })
	}
	if errors.Is(err, ErrHopeless) || panics.Is(err) {
		t.Log.Error("a trigger's run did not start", "agent", f.Agent, "err", err)
	} else if err != nil {
		return err
	}
	return t.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.DeleteFiring(ctx, key) })
}
