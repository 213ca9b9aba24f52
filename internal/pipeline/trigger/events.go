package trigger

import (
	"context"
	"fmt"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

// keepFor outlasts every service's repeats of a delivery.
const keepFor = 7 * 24 * time.Hour

// Happened stores a firing for each of an agent's triggers that an occurrence may suit.
// What needs a look-up is checked later.
func (t *Triggers) Happened(ctx context.Context, app surface.App, o chat.Occurrence) error {
	a := t.Agents.Get()[app.Agent]
	for i, r := range a.Reactions {
		if a.Disabled || !r.Suits(o) {
			continue
		}
		r.Cause = &agent.Cause{App: app.ID, Occurrence: o, Paths: r.Paths, Vouched: len(r.Authors) > 0}
		// Each trigger has its own key, since occurrences that share one may suit different triggers.
		key := fmt.Sprint(app.ID, "/", o.Key, "/", i)
		if err := t.react(ctx, key, a.ID, r.Run); err != nil {
			return err
		}
		// An occurrence with a subject sets off only the first trigger that it suits.
		if o.Subject != "" {
			return nil
		}
	}
	return nil
}

// react stores a firing, unless its key is known or its subject is cooling down.
func (t *Triggers) react(ctx context.Context, key string, a chat.AgentID, run agent.Run) error {
	now := time.Now()
	cause := run.Cause
	return t.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		fresh, err := tx.Occur(ctx, key, store.At(now.Add(keepFor)), store.At(now))
		if err != nil || fresh == 0 {
			return err
		}
		if cause.Subject != "" {
			subject := store.Text(fmt.Sprint(cause.App, "/", cause.Subject))
			fresh, err = tx.Occur(ctx, subject, store.At(now.Add(cause.Cooldown)), store.At(now))
			if err != nil || fresh == 0 {
				return err
			}
		}
		return t.fire(ctx, tx, key, a, run)
	})
}
