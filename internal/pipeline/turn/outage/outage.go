// Package outage gets a turn through its providers' failures. It decides how long the turn waits, and when the turn
// moves to a fallback. The gateway does the sending.
package outage

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"parley/internal/domain/fault"
	"parley/internal/gateway/model"
	"parley/internal/lib/async"
	"parley/internal/people/login"
)

// slowAfter is how long a provider may be silent before the turn says that it is waiting.
const slowAfter = 30 * time.Second

// Turn is what a Router needs of its turn. The methods are called from any goroutine, one at a time.
type Turn interface {
	// SetWaiting says whether the turn is waiting for a provider.
	SetWaiting(bool)
	// Announce adds a line of Parley's own to the answer.
	Announce(line string)
	// Fail ends the turn.
	Fail(login.Payer, fault.Cause)
}

// Options are what a Router is made of.
type Options struct {
	Turn Turn
	// Ctx ends with the turn.
	Ctx       context.Context
	Payer     login.Payer
	Fallbacks []login.Payer
	// Detour belongs to the Router until the turn ends.
	Detour *Detour
	Log    *slog.Logger
}

// Router implements model.Router for one turn. All of the turn's calls share one outage.
type Router struct {
	o Options

	mu        sync.Mutex
	providers providers
	// moved is closed when the current provider changes.
	moved chan struct{}
	// mode is what the running program speaks, and mainModel what it has called first.
	mode      model.Mode
	mainModel string
	// answerer is the provider that people believe to be answering.
	answerer *provider
	// waiters counts the calls that are waiting.
	waiters int
	// broke is true if an answer has broken off since the program was last told to go on.
	broke bool
	plan  planWait
}

// New returns a Router that begins on the first provider, or on the detour's.
func New(o Options) *Router {
	all := []*provider{{Payer: o.Payer}}
	for _, fallback := range o.Fallbacks {
		all = append(all, &provider{Payer: fallback})
	}
	current, answerer := o.Detour.resume(all, time.Now())
	return &Router{
		o: o, providers: providers{all: all, current: current}, moved: make(chan struct{}),
		mode: current.Login.Mode, answerer: answerer,
	}
}

// Payer is the one that the turn is on.
func (r *Router) Payer() login.Payer {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.providers.current.Payer
}

// Login implements model.Router.
func (r *Router) Login() model.Login {
	r.mu.Lock()
	defer r.mu.Unlock()
	if current := r.providers.current; current.Login.Mode == r.mode {
		return current.Login
	}
	return r.firstInMode().Login
}

// ProgramPayer is the one to start the program for. It is the first with the present mode, so that a move between
// providers of one mode does not make the next turn start its program again.
func (r *Router) ProgramPayer() login.Payer {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.firstInMode().Payer
}

func (r *Router) firstInMode() *provider {
	all := r.providers.all
	return all[slices.IndexFunc(all, func(p *provider) bool { return p.Login.Mode == r.mode })]
}

// BadKeys lists the ids of the payers whose credentials were refused.
func (r *Router) BadKeys() (ids []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.providers.all {
		if p.cause == fault.BadKey {
			ids = append(ids, p.ID)
		}
	}
	return ids
}

// TakeRestart reports whether the turn has moved to a provider that the running program cannot speak to. The caller
// must then start the program again, for ProgramPayer.
func (r *Router) TakeRestart() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	wanted := r.providers.current.Login.Mode
	if wanted == r.mode {
		return false
	}
	r.mode = wanted
	r.mainModel = ""
	return true
}

var (
	errOver   = errors.New("the turn is over")
	errMoving = errors.New("the turn is moving to another provider")
)

// Send implements model.Router.
func (r *Router) Send(ctx context.Context, asked model.Asked, try func(model.Attempt) model.Failure) error {
	ctx, cancel := async.Within(ctx, r.o.Ctx)
	defer cancel()
	w := &waiter{router: r}
	defer w.end()
	isMain := r.isMainModel(asked.Model)
	for {
		a, timeout, err := r.await(ctx, w, asked)
		if err != nil {
			return err
		}
		slow := time.AfterFunc(slowAfter, w.begin)
		failure := try(model.Attempt{
			Provider: a.to.Provider, Login: a.to.Login, Timeout: timeout,
			Ended: func(f model.Failure) { r.ended(a, f) },
		})
		slow.Stop()
		if failure.Cause == fault.None {
			if ctx.Err() == nil {
				r.answered(a.to)
			}
			return nil
		}
		if !isMain && (failure.Cause == fault.Forbidden || failure.Cause == fault.UnknownModel) {
			// The turn can do without a subagent's model, or a tool's.
			return nil
		}
		switch r.fail(a, failure) {
		case retry:
		case passOn:
			return nil
		case giveUp:
			return errOver
		}
	}
}

// isMainModel reports whether a model is the agent's own, which is the one that its program calls first.
func (r *Router) isMainModel(asked string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mainModel = cmp.Or(r.mainModel, asked)
	return asked == r.mainModel
}

// await returns once the current provider may be called.
func (r *Router) await(ctx context.Context, w *waiter, asked model.Asked) (_ attempt, timeout time.Duration, _ error) {
	// ctx learns of the turn's end a moment later.
	for ctx.Err() == nil && r.o.Ctx.Err() == nil {
		r.mu.Lock()
		a := r.providers.begin(time.Now())
		timeout := r.providers.timeout(a, asked)
		pause := a.to.notBefore.Sub(a.began)
		moved, mode := r.moved, r.mode
		r.mu.Unlock()

		if a.to.Login.Mode != mode {
			return attempt{}, 0, errMoving
		}
		if pause <= 0 {
			return a, timeout, nil
		}
		w.begin()
		select {
		case <-time.After(pause):
		case <-moved:
		case <-ctx.Done():
		}
	}
	return attempt{}, 0, errOver
}

func (r *Router) fail(a attempt, f model.Failure) verdict {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a.to.failures == 0 || a.to.cause != f.Cause {
		r.o.Log.Warn("a model call failed", "provider", a.to.Provider, "cause", f.Cause, "status", f.Status, "err", f.Err)
	}
	before := r.providers.current
	v := r.providers.fail(a, f, time.Now())
	current := r.providers.current
	if current != before {
		close(r.moved)
		r.moved = make(chan struct{})
	}
	if v == giveUp {
		r.o.Turn.Fail(current.Payer, current.cause)
	}
	return v
}

// ended takes the end of an answer that had begun. If the answer broke off, it is the program that calls again.
func (r *Router) ended(a attempt, f model.Failure) {
	broke := f.Cause != fault.None && r.fail(a, f) == retry
	r.mu.Lock()
	defer r.mu.Unlock()
	r.broke = r.broke || broke
	if f.Cause == fault.None {
		r.providers.succeed(a)
	}
}

// GoOn reports whether a program that has given up for this cause should be told to go on. It waits first, if
// the gateway will not.
func (r *Router) GoOn(cause fault.Cause) bool {
	if r.o.Payer.Kind == login.Plan {
		return r.goOnWithPlan(cause)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	broke := r.broke
	r.broke = false
	// An error in the middle of an answer that made the turn move is mended too, whatever its cause.
	return broke && (cause.Passes() || r.answerer != r.providers.current)
}

// waiter is one call, as the turn's note counts it.
type waiter struct {
	router *Router
	// These are under the router's lock.
	counted, over bool
}

func (w *waiter) begin() {
	r := w.router
	r.mu.Lock()
	defer r.mu.Unlock()
	if w.counted || w.over {
		return
	}
	w.counted = true
	r.waiters++
	if r.waiters == 1 {
		r.o.Turn.SetWaiting(true)
	}
}

func (w *waiter) end() {
	r := w.router
	r.mu.Lock()
	defer r.mu.Unlock()
	w.over = true
	if !w.counted {
		return
	}
	w.counted = false
	r.waiters--
	if r.waiters == 0 {
		r.o.Turn.SetWaiting(false)
	}
}
