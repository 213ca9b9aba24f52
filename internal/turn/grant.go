package turn

import (
	"context"
	"fmt"
	"sync/atomic"

	"parley/internal/event"
	"parley/internal/gateway/model"
	"parley/internal/gateway/tools"
	"parley/internal/login"
	"parley/internal/store"
	"parley/internal/worker"
)

// maxRefusals is how many refused hosts one answer names. Others are named when they are next refused.
const maxRefusals = 3

// grant is what the turn lends the gateway. Its callbacks run on the gateway's goroutines.
func (t *turn) grant(ctx context.Context) worker.Grant {
	var named atomic.Int32
	g := worker.Grant{
		Tools: tools.Grant{Attach: t.attacher()},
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
	if t.payer.Kind == login.Key {
		g.Model = &model.Grant{
			Login: t.payer.Login,
			Admit: func(context.Context) error { return t.admit(ctx) },
			Meter: func(c model.Call) { t.charge(ctx, c) },
		}
	}
	return g
}
