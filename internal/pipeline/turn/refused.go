package turn

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"parley/internal/agent"
	"parley/internal/gateway/egress"
	"parley/internal/pipeline/audience"
)

// maxRefusedHosts is how many refused hosts one answer names. Others are named when they are next refused.
const maxRefusedHosts = 3

// nameRefusedHost tells the thread, once for each host. A held turn's hosts are not the thread's to know.
func (r *run) nameRefusedHost(ctx context.Context, host string, named *atomic.Int32) {
	if named.Load() >= maxRefusedHosts || r.spec.Audience.Held() {
		return
	}
	told, err := r.tellOfHost(ctx, host)
	if err != nil {
		r.log.Error("cannot record a refused host", "err", err)
	}
	if told {
		named.Add(1)
	}
}

// tellOfHost says how a host can be allowed. It offers to allow it for the thread wherever that could help.
func (r *run) tellOfHost(ctx context.Context, host string) (told bool, _ error) {
	began := r.order.Request.Agent
	latest := r.shared.Specs.Agents.Get()[began.ID]
	if r.spec.Audience.Thread() == audience.World {
		began, latest = began.ForOutsiders(), latest.ForOutsiders()
	}
	notice := func(remedy string) string {
		return r.shared.Masker.Mask(fmt.Sprintf("The sandbox refused %s. %s", host, remedy))
	}
	configure := howToAllow(latest, host) + ", and then send !restart."
	seenBy, hosts := r.spec.Audience, r.session.hosts.Load()
	switch {
	case hosts != nil && hosts.worker.HasOpened(host):
		const why = "It is allowed for this thread, but Parley found no public address for it. To allow any address, "
		return seenBy.NoticeOnce(ctx, "address of "+host, notice(why+configure))
	case reaches(latest, host) && !reaches(began, host):
		const restart = "It has been allowed since the sandbox started, so send !restart."
		return seenBy.NoticeOnce(ctx, "restart for "+host, notice(restart))
	}
	offers, err := seenBy.CanOfferHost(ctx)
	if err != nil {
		return false, err
	}
	holdsSecret := r.journal.Masker().Mask(host) != host
	if !offers || hosts == nil || holdsSecret || reaches(latest, host) || !egress.CanBeOpened(host) {
		return seenBy.NoticeOnce(ctx, "host "+host, notice("To allow it, "+configure))
	}
	// It may have been allowed this very moment.
	hosts.refresh(ctx)
	if hosts.worker.HasOpened(host) {
		return false, nil
	}
	return seenBy.OfferHost(ctx, host, notice("To allow it in every thread, "+configure))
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
