package outage

import (
	"math/rand/v2"
	"slices"
	"time"

	"parley/internal/domain/fault"
	"parley/internal/gateway/model"
	"parley/internal/people/login"
	"parley/internal/runtime"
)

const (
	// moveAfter is how long a failing provider is waited for when there is another.
	moveAfter = 10 * time.Second
	// restartAfter replaces moveAfter when the other is failing too, and trying it takes a restart of the program.
	restartAfter = 2 * time.Minute
	// The pause between attempts doubles from firstPause to maxPause.
	firstPause = 500 * time.Millisecond
	maxPause   = 30 * time.Second
	// firstTimeout is how long a provider has to begin its answer. It doubles each time that it runs out.
	firstTimeout = 90 * time.Second
	// minTimeout gives the last attempt of an outage a chance.
	minTimeout = 15 * time.Second
	// forgetAfter ends an outage in which no call has been made for that long.
	forgetAfter = 2 * time.Minute
)

// provider is one of a turn's payers, with what the turn has seen of it.
type provider struct {
	login.Payer
	// round goes up with each failure. Attempts that were under way together fail as one.
	round int
	// failures counts those in a row, and timeouts all of the turn's.
	failures, timeouts int
	notBefore          time.Time
	// cause is that of the last failure.
	cause fault.Cause
	// refused is true after a failure that waiting will not mend. The turn then never moves to this provider.
	refused bool
}

// attempt is one sending of a call.
type attempt struct {
	to    *provider
	round int
	began time.Time
}

// providers decides which provider a turn calls, and when. It does no I/O and has no lock.
type providers struct {
	all     []*provider
	current *provider
	// since is when the outage began, and troubled when the current provider's part in it did. Each is zero if there
	// is none.
	since, troubled time.Time
	// expected is when the call that failed last could be made again.
	expected time.Time
}

// verdict is what becomes of a call that has failed.
type verdict int

const (
	retry verdict = iota
	// passOn gives the program the provider's error.
	passOn
	// giveUp ends the turn.
	giveUp
)

func (l *providers) begin(now time.Time) attempt {
	return attempt{to: l.current, round: l.current.round, began: now}
}

func (l *providers) deadline() time.Time { return l.since.Add(runtime.Patience) }

// goesOn reports whether an attempt belongs to an outage that has begun.
func (l *providers) goesOn(a attempt) bool {
	return !l.since.IsZero() && a.began.Sub(l.expected) < forgetAfter
}

// timeout is how long the provider has to begin its answer to an attempt.
func (l *providers) timeout(a attempt, asked model.Asked) time.Duration {
	timeout := min(firstTimeout<<min(a.to.timeouts, 3), runtime.Patience)
	if asked.Whole || a.to.Login.Mode.Kind == model.KindChat {
		// A whole answer, or a local model's reading of a long prompt, may take many minutes. Each attempt would begin
		// that work again.
		timeout = runtime.Patience
	}
	if l.goesOn(a) {
		return min(timeout, max(l.deadline().Sub(a.began), minTimeout))
	}
	return timeout
}

// succeed ends the outage, unless the provider has failed since the attempt began.
func (l *providers) succeed(a attempt) {
	if a.to != l.current || a.round != a.to.round {
		return
	}
	a.to.failures = 0
	l.since = time.Time{}
	l.troubled = time.Time{}
}

func (l *providers) fail(a attempt, f model.Failure, now time.Time) verdict {
	switch f.Cause {
	case fault.Down, fault.RateLimited:
		return l.wait(a, f, now)
	case fault.BadKey, fault.NoCredit, fault.Forbidden, fault.UnknownModel:
		return l.refuse(a.to, f.Cause)
	default:
		// Any provider would refuse this call.
		return passOn
	}
}

// wait takes a failure that may pass.
func (l *providers) wait(a attempt, f model.Failure, now time.Time) verdict {
	if !l.goesOn(a) {
		l.since = now.Add(-f.Silence)
		l.troubled = time.Time{}
	}
	a.to.backOff(a, f, now, l.deadline())
	if !now.Before(l.deadline()) {
		return giveUp
	}
	if a.to == l.current {
		if l.troubled.IsZero() {
			l.troubled = now.Add(-f.Silence)
		}
		l.moveIfDue()
	}
	if l.current.notBefore.After(l.deadline()) {
		return giveUp
	}
	l.expected = later(now, l.current.notBefore)
	return retry
}

func (p *provider) backOff(a attempt, f model.Failure, now, deadline time.Time) {
	p.cause = f.Cause
	p.notBefore = later(p.notBefore, now.Add(f.RetryAfter))
	if a.round != p.round {
		return
	}
	pause := min(firstPause<<min(p.failures, 8), maxPause)
	// Turns that failed together should not come back together.
	pause -= rand.N(pause / 4)
	p.notBefore = later(p.notBefore, now.Add(min(pause, deadline.Sub(now))))
	p.round++
	p.failures++
	if f.Silence > 0 {
		p.timeouts++
	}
}

// moveIfDue leaves a provider that has had its time for the next that can be tried as soon.
func (l *providers) moveIfDue() {
	from := l.current
	for _, to := range l.others() {
		stay := moveAfter
		if to.failures > 0 && to.Login.Mode != from.Login.Mode {
			stay = restartAfter
		}
		due := from.notBefore.After(l.troubled.Add(stay)) || from.notBefore.After(l.deadline())
		if due && !to.notBefore.After(from.notBefore) {
			l.moveTo(to)
			return
		}
	}
}

// refuse takes a failure that another provider may not have.
func (l *providers) refuse(p *provider, cause fault.Cause) verdict {
	p.cause = cause
	p.refused = true
	if p != l.current {
		return retry
	}
	others := l.others()
	switch {
	case len(others) > 0:
		l.moveTo(slices.MinFunc(others, func(a, b *provider) int { return a.notBefore.Compare(b.notBefore) }))
		if !l.since.IsZero() && l.current.notBefore.After(l.deadline()) {
			return giveUp
		}
		l.expected = later(l.expected, l.current.notBefore)
		return retry
	case cause == fault.BadKey, cause == fault.NoCredit:
		// Left alone, a program retries these for minutes.
		return giveUp
	default:
		return passOn
	}
}

// others lists the providers that the turn can move to, beginning after the current one.
func (l *providers) others() []*provider {
	i := slices.Index(l.all, l.current)
	return slices.DeleteFunc(slices.Concat(l.all[i+1:], l.all[:i]), func(p *provider) bool { return p.refused })
}

func (l *providers) moveTo(p *provider) {
	l.current = p
	l.troubled = time.Time{}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
