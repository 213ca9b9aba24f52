package outage

import (
	"time"

	"parley/internal/domain/fault"
	"parley/internal/gateway/model"
	"parley/internal/people/login"
	"parley/internal/runtime"
)

// planWait follows a program that retries by itself, since no gateway sees a plan's calls. Only the turn's goroutine
// uses it.
type planWait struct {
	// waiter is nil unless the program is waiting, and expiry then ends the turn.
	waiter *waiter
	expiry *time.Timer
}

// Observe takes the program's own word on its calls when a plan pays.
func (r *Router) Observe(e runtime.Event) {
	if r.o.Payer.Kind != login.Plan {
		return
	}
	switch e := e.(type) {
	case runtime.Retrying:
		// After other failures, such as a token that has expired, a program tries only briefly.
		if e.Cause.Passes() || e.Cause == fault.NoCredit {
			r.planFailed(e.Cause)
		}
	case runtime.Thinking, runtime.Text:
		r.EndWait()
	case runtime.ToolStarted:
		// A call that calls no tool ends the turn, so this is what shows that the provider works again.
		r.EndWait()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.providers.succeed(r.providers.begin(time.Now()))
	}
}

// planFailed runs the outage's clock, and returns when the provider should be called again.
func (r *Router) planFailed(cause fault.Cause) (notBefore time.Time, v verdict) {
	r.mu.Lock()
	// The program's pauses may be long, and are no sign that the outage is over.
	r.providers.expected = time.Now()
	a := r.providers.begin(time.Now())
	r.mu.Unlock()
	if v := r.fail(a, model.Failure{Cause: cause}); v != retry {
		return time.Time{}, v
	}
	r.mu.Lock()
	notBefore = a.to.notBefore
	deadline := r.providers.deadline()
	r.mu.Unlock()

	if r.plan.waiter == nil {
		r.plan.waiter = &waiter{router: r}
		r.plan.waiter.begin()
		r.plan.expiry = time.AfterFunc(time.Until(deadline), r.expire)
	}
	return notBefore, retry
}

func (r *Router) expire() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.o.Turn.Fail(r.o.Payer, r.providers.current.cause)
}

// EndWait is for a program that is not waiting any more, as at the end of the turn.
func (r *Router) EndWait() {
	if r.plan.waiter != nil {
		r.plan.expiry.Stop()
		r.plan.waiter.end()
		r.plan = planWait{}
	}
}

func (r *Router) goOnWithPlan(cause fault.Cause) bool {
	if !cause.Passes() {
		return false
	}
	notBefore, v := r.planFailed(cause)
	if v != retry {
		return false
	}
	select {
	case <-time.After(time.Until(notBefore)):
		return true
	case <-r.o.Ctx.Done():
		return false
	}
}
