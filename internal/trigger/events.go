package trigger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"parley/internal/agent"
	"parley/internal/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

// keepFor outlasts every service's repeats of a delivery.
const keepFor = 7 * 24 * time.Hour

// Happened stores a firing for each of an agent's triggers that an occurrence may suit. What needs a look-up is checked later.
func (t *Triggers) Happened(ctx context.Context, app surface.App, o chat.Occurrence) error {
	a := t.Agents.Get()[app.Agent]
	suited := slices.DeleteFunc(slices.Clone(a.Reactions), func(r agent.Reaction) bool { return a.Disabled || !r.Suits(o) })
	if len(suited) == 0 {
		return nil
	}
	now := time.Now()
	return t.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		key := fmt.Sprint(app.ID, "/", o.Key)
		fresh, err := tx.Occur(ctx, key, store.At(now.Add(keepFor)), store.At(now))
		if fresh > 0 && o.Subject != "" {
			fresh, err = tx.Occur(ctx, store.Text(fmt.Sprint(app.ID, "/", o.Subject)), store.At(now.Add(o.Cooldown)), store.At(now))
			suited = suited[:1]
		}
		for i, r := range suited {
			if err == nil && fresh > 0 {
				r.Cause = &agent.Cause{App: app.ID, Occurrence: o, Paths: r.Paths, Vouched: len(r.Authors) > 0}
				err = t.fire(ctx, tx, fmt.Sprint(key, "/", i), a.ID, r.Run)
			}
		}
		return err
	})
}
