package worker

import (
	"context"
	"errors"
	"slices"
	"sync"

	"parley/internal/gateway/egress"
	"parley/internal/gateway/git"
	"parley/internal/gateway/model"
	"parley/internal/gateway/tools"
	"parley/internal/lib/live"
)

// Grant is what a turn lends its worker.
type Grant struct {
	// Model is nil when a plan pays, and before the agent runs.
	Model *model.Grant
	Tools tools.Grant
	Git   git.Grant
	// Refused is told the line that `network` would need for a host that the proxy turned down.
	Refused func(entry string)
	// Panicked is told when the gateway panics on a request.
	Panicked func(error)
	// PermitHost has the last word on a host that is allowed.
	PermitHost func(ctx context.Context, entry string) error
}

// Grant opens the gateway for one turn. revoke ends the calls in flight.
func (w *Worker) Grant(g Grant) (revoke func()) {
	w.granted.Store(&g)
	revokes := []func(){w.gateway.GrantTools(g.Tools), w.gateway.GrantGit(g.Git)}
	if g.Model != nil {
		revokes = append(revokes, w.gateway.GrantModel(*g.Model))
	}
	w.revoke = sync.OnceFunc(func() {
		for _, revoke := range slices.Backward(revokes) {
			revoke()
		}
		w.granted.Store(nil)
	})
	return w.revoke
}

// RestrictNetwork cuts the worker's connections to other hosts. From then on it reaches one only if a turn agrees.
func (w *Worker) RestrictNetwork() {
	w.restricted.Store(true)
	w.opened.shut()
	w.gateway.CutConnections()
}

// egressOptions lets the worker reach its agent's hosts as the running turn allows, and its plan's vendor at any time.
func (w *Worker) egressOptions(spec Spec, vendorHosts []string) egress.Options {
	options := w.launcher.Egress
	options.Network = slices.Concat(spec.Agent.Network, vendorHosts)
	options.Credentials = spec.Agent.Credentials
	options.Current = func() (egress.Rules, <-chan struct{}) {
		agents, changed := spec.Agents.Watch()
		now := agents[spec.Agent.ID]
		return egress.Rules{Network: slices.Concat(now.Network, vendorHosts), Credentials: now.Credentials}, changed
	}
	w.opened.entries = live.Of[[]string](nil)
	options.Opened = w.opened.entries
	options.UseOpened = w.opened.use
	options.Refused = func(entry string) {
		if g := w.granted.Load(); g != nil {
			g.Refused(entry)
		}
	}
	options.Permit = func(ctx context.Context, entry string) error {
		if slices.Contains(vendorHosts, entry) {
			return nil
		}
		if g := w.granted.Load(); g != nil {
			return g.PermitHost(ctx, entry)
		}
		if w.restricted.Load() {
			return errors.New("the turn is over")
		}
		return nil
	}
	return options
}

func (w *Worker) reportPanic(err error) {
	if g := w.granted.Load(); g != nil && g.Panicked != nil {
		g.Panicked(err)
	}
}
