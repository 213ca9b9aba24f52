package audience

import (
	"errors"

	"parley/internal/domain/event"
)

// Pass shows that one call's content may leave the turn. Every method that sends something beyond the turn's own
// answer takes one. Only the turn's Audience makes a valid one; the zero Pass opens nothing.
type Pass struct{ issuer *Audience }

// ErrNoPass means that something tried to leave a turn without having asked the audience.
var ErrNoPass = errors.New("the turn's audience has not let this leave")

// Pass returns a pass without asking anyone. It reports false for a held turn, whose speaker has to be asked.
func (a *Audience) Pass() (Pass, bool) {
	if a.Held() {
		return Pass{}, false
	}
	return Pass{issuer: a}, true
}

// PassFor returns a pass for a call that people were asked about. It is valid only if they approved.
func (a *Audience) PassFor(decision event.Decided) Pass {
	if decision.Outcome != event.Approved {
		return Pass{}
	}
	return Pass{issuer: a}
}

func (a *Audience) check(p Pass) error {
	if p.issuer != a {
		return ErrNoPass
	}
	return nil
}
