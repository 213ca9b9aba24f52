package turn

import (
	"context"
	"fmt"
	"sync/atomic"

	"parley/internal/lib/async"

	"parley/internal/gateway/model"
	"parley/internal/people/login"
	"parley/internal/workspace/worker"
)

// maxRefusals is how many refused hosts one answer names. Others are named when they are next refused.
const maxRefusals = 3

// grant is what the turn lends the gateway. Its callbacks run on the gateway's goroutines.
func (t *turn) grant(ctx context.Context) worker.Grant {
	var named atomic.Int32
	g := worker.Grant{
		Tools: t.guardTool, Panicked: t.crashed, Reach: t.approvals.ClearHost,
		Git: t.repos().Grant(),
		Refused: func(entry string) {
			if named.Load() >= maxRefusals || t.audience.Held() {
				return
			}
			text := fmt.Sprintf("The sandbox refused %s. To allow it, add to this agent: network: [%q]", entry, entry)
			told, err := t.audience.NoticeOnce(ctx, "host "+entry, t.Masker.Mask(text))
			if told {
				named.Add(1)
			}
			if err != nil {
				t.log.Error("cannot record a refused host", "err", err)
			}
		},
	}
	if t.payer.Kind == login.Key {
		g.Model = &model.Grant{
			Login: t.payer.Login,
			Admit: func(call context.Context) error {
				call, cancel := async.Within(call, t.ctx)
				defer cancel()
				return t.meter.Admit(call)
			},
			Meter: func(c model.Call) { t.meter.Charge(ctx, c) },
		}
	}
	return g
}

// ownGrant is for Parley's own steps, and the owner's script. They have nothing of the speaker's to carry out.
func (t *turn) ownGrant(ctx context.Context) worker.Grant {
	g := t.grant(ctx)
	g.Model, g.Tools, g.Reach = nil, nil, func(context.Context, string) error { return nil }
	return g
}
