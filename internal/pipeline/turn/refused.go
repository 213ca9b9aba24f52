package turn

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"parley/internal/agent"
	"parley/internal/gateway/egress"
)

// maxRefusedHosts is how many refused hosts one answer names. Others are named when they are next refused.
const maxRefusedHosts = 3

// nameRefusedHost tells the thread, once for each host. A held turn's hosts are not the thread's to know.
func (r *run) nameRefusedHost(ctx context.Context, host string, named *atomic.Int32) {
	if named.Load() >= maxRefusedHosts || r.spec.Audience.Held() {
		return
	}
	began := r.order.Request.Agent
	latest := r.shared.Specs.Agents.Get()[began.ID]
	key, remedy := "host "+host, "To allow it, "+howToAllow(latest, host)+", and then send !restart."
	if reaches(latest, host) && !reaches(began, host) {
		key, remedy = "restart for "+host, "It has been allowed since the sandbox started, so send !restart."
	}
	text := fmt.Sprintf("The sandbox refused %s. %s", host, remedy)
	told, err := r.spec.Audience.NoticeOnce(ctx, key, r.shared.Masker.Mask(text))
	if err != nil {
		r.log.Error("cannot record a refused host", "err", err)
	}
	if told {
		named.Add(1)
	}
}

func reaches(a agent.Agent, host string) bool {
	return egress.Rules{Network: a.Network, Credentials: a.Credentials}.Reach(host)
}

// howToAllow gives a whole line only where that takes nothing away. The agent's other hosts are not spelled out, since
// outsiders may read the thread.
func howToAllow(a agent.Agent, host string) string {
	switch {
	case len(a.Network) == 0:
		return fmt.Sprintf("give this agent `network: [%q]`", host)
	case slices.Equal(a.Network, []string{egress.Registries}):
		return fmt.Sprintf("give this agent `network: [%s, %q]`", egress.Registries, host)
	}
	return fmt.Sprintf("add `%q` to the list in this agent's `network`", host)
}
