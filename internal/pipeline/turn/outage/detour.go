package outage

import (
	"fmt"
	"slices"
	"time"

	"parley/internal/domain/fault"
)

// detourFor is how long after a move a conversation's new turns begin on the fallback.
const detourFor = 10 * time.Minute

// Detour is what a conversation remembers of a move to a fallback. The zero value is none.
type Detour struct {
	payerID string
	until   time.Time
}

// End makes the next turn begin on the first provider.
func (d *Detour) End() { d.until = time.Time{} }

// resume returns the provider that a turn begins on, and the one that answered last.
func (d *Detour) resume(all []*provider, now time.Time) (current, answerer *provider) {
	i := slices.IndexFunc(all, func(p *provider) bool { return p.ID == d.payerID })
	switch {
	case i < 0:
		return all[0], all[0]
	case now.Before(d.until):
		return all[i], all[i]
	default:
		return all[0], all[i]
	}
}

// answered announces a move once the new provider has begun to answer. A provider that was only tried is no news.
func (r *Router) answered(p *provider) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p != r.providers.current {
		return
	}
	now, detour := time.Now(), r.o.Detour
	if p != r.answerer || r.providers.all[0].cause != fault.None {
		*detour = Detour{payerID: p.ID, until: now.Add(detourFor)}
	}
	if p != r.answerer {
		r.o.Turn.Announce(announcement(r.answerer, p))
		r.answerer = p
	}
}

var troubles = map[fault.Cause]string{
	fault.Down:         "is down or out of reach",
	fault.RateLimited:  "is rate-limited",
	fault.NoCredit:     "has no credit left",
	fault.BadKey:       "refused the login",
	fault.Forbidden:    "does not allow the call",
	fault.UnknownModel: "does not have the model",
}

func announcement(from, to *provider) string {
	trouble, failed := troubles[from.cause]
	if !failed {
		return fmt.Sprintf("Switched back to the provider %s.", to.Provider)
	}
	return fmt.Sprintf("Switched to the provider %s, since %s %s.", to.Provider, from.Provider, trouble)
}
