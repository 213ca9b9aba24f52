package agent

import "slices"

// Cache is how long a provider keeps a prompt's cache. Empty leaves the choice to Parley.
type Cache string

// The lives of a cache.
const (
	FiveMinutes Cache = "5m"
	OneHour     Cache = "1h"
)

// EffortIn gives the effort for a conversation that has chosen one, or "". A level that the agent's present runtime
// does not have counts for nothing.
func (a Agent) EffortIn(chosen string) string {
	if slices.Contains(a.Efforts, chosen) {
		return chosen
	}
	return a.Effort
}

// CachesForAnHour chooses the hour wherever a person may reply. Writing to that cache costs 0.75 times the input price
// more, once for each token. Each pause of over five minutes would cost over 1.15 times, for the whole context.
func (a Agent) CachesForAnHour(oneShot bool) bool {
	if a.Cache == "" {
		return !oneShot
	}
	return a.Cache == OneHour
}
