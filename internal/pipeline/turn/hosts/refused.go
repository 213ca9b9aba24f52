package hosts

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"parley/internal/agent"
	"parley/internal/gateway/egress"
	"parley/internal/lib/live"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/audience"
)

// maxRefusedHosts is how many refused hosts one answer names. Others are named when they are next refused.
const maxRefusedHosts = 3

// Refusals tells one turn's thread of the hosts that its sandbox refuses.
type Refusals struct {
	// Began is the agent as the worker began with it, and Agents has it as it is now.
	Began    agent.Agent
	Agents   *live.Value[agent.Set]
	Allowed  *Allowed
	Audience *audience.Audience
	// Masker hides the installation's secrets, and TurnMasker also the turn's own.
	Masker     *secret.Masker
	TurnMasker func() *secret.Masker
	Log        *slog.Logger
}

// Namer returns what one grant calls for each refused host, on the gateway's goroutines.
func (r *Refusals) Namer(ctx context.Context) func(host string) {
	var named atomic.Int32
	return func(host string) { r.name(ctx, host, &named) }
}

// name tells the thread, once for each host. A held turn's hosts are not the thread's to know.
func (r *Refusals) name(ctx context.Context, host string, named *atomic.Int32) {
	if named.Load() >= maxRefusedHosts || r.Audience.Held() {
		return
	}
	told, err := r.tellOfHost(ctx, host)
	if err != nil {
		r.Log.Error("cannot record a refused host", "err", err)
	}
	if told {
		named.Add(1)
	}
}

// tellOfHost says how a host can be allowed. It offers to allow it for the thread wherever that could help.
func (r *Refusals) tellOfHost(ctx context.Context, host string) (told bool, _ error) {
	began := r.Began
	latest := r.Agents.Get()[began.ID]
	if r.Audience.Thread() == audience.World {
		began, latest = began.ForOutsiders(), latest.ForOutsiders()
	}
	notice := func(remedy string) string {
		return r.Masker.Mask(fmt.Sprintf("The sandbox refused %s. %s", host, remedy))
	}
	configure := howToAllow(latest, host) + ", and then send !restart."
	seenBy, hosts := r.Audience, r.Allowed.present.Load()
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
	holdsSecret := r.TurnMasker().Mask(host) != host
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
