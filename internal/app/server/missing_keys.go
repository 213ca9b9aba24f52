package server

import (
	"context"
	"maps"
	"slices"

	"parley/internal/people/login"
)

// warnOfMissingKeys names the agents whose provider has a shared key neither in the configuration nor in the store.
func (n *Node) warnOfMissingKeys(ctx context.Context) {
	shared, err := n.logins.SharedLogins(ctx, n.Store.Queries)
	if err != nil {
		n.Log.Warn("cannot read which providers have a key", "err", err)
		return
	}
	agents := n.agents.Get()
	for _, id := range slices.Sorted(maps.Keys(agents)) {
		a := agents[id]
		pays := func(s login.Shared) bool { return s.Provider == string(a.Provider) && s.Present }
		if !a.PerPerson && !a.Disabled && !slices.ContainsFunc(shared, pays) {
			n.Log.Warn(a.NoLogin)
		}
	}
}
