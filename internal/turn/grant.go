package turn

import (
	"context"
	"fmt"
	"sync/atomic"

	"parley/internal/gateway/git"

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
		Git: git.Grant{
			Own: t.branch(), Current: func(url string) (git.Repo, bool) { return t.Agents.Get()[t.agent.ID].Repo(url) },
			Failed: func(err error) { t.log.Warn("cannot use a repository", "err", err) },
			Ask: func(context.Context, git.Repo, git.Update) error {
				return fmt.Errorf("only %s, and branches that begin with %[1]s-, can be pushed to without approval", t.branch())
			},
		},
		Refused: func(entry string) {
			if named.Load() >= maxRefusals {
				return
			}
			err := t.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
				text := fmt.Sprintf("The sandbox refused %s. To allow it, add to this agent: network: [%q]", entry, entry)
				told, err := tx.Notify(ctx, t.id, "host "+entry, t.Masker.Mask(text))
				if told {
					named.Add(1)
				}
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
