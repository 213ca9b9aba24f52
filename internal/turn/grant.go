package turn

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"parley/internal/event"
	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/worker"
)

// maxRefusals is how many refused hosts one answer names. Others are named when they are next refused.
const maxRefusals = 3

// grant is what the turn lends the gateway. Its callbacks run on the gateway's goroutines.
func (t *turn) grant(ctx context.Context) worker.Grant {
	var named atomic.Int32
	return worker.Grant{
		Model: model.Grant{
			Login: t.agent.Login,
			Admit: func(context.Context) error {
				if ctx.Err() != nil {
					return errors.New("the turn is over")
				}
				if err := t.journal.reach(ctx); err != nil {
					t.log.Error("cannot record a model call", "err", err)
					return errors.New("the call could not be recorded")
				}
				return nil
			},
			Meter: func(c model.Call) {
				if c.Err != nil && ctx.Err() == nil {
					t.log.Warn("cannot reach the model provider", "err", c.Err)
				}
				// Left alone, a runtime retries a refused key for minutes.
				if c.Status == http.StatusUnauthorized {
					t.end(t.failure(runtime.Login))
				}
			},
		},
		Refused: func(entry string) {
			if named.Load() >= maxRefusals {
				return
			}
			err := t.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
				added, err := tx.AddRefusedHost(ctx, t.row.ID, entry)
				if err != nil || added == 0 {
					return err
				}
				named.Add(1)
				text := fmt.Sprintf("The sandbox refused %s. To allow it, add to this agent: network: [%q]", entry, entry)
				_, err = tx.Append(ctx, t.id, event.Notice{Text: t.Masker.Mask(text)})
				return err
			})
			if err != nil {
				t.log.Error("cannot record a refused host", "err", err)
			}
		},
	}
}
