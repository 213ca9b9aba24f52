package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"parley/internal/domain/event"
	"parley/internal/gateway/model"
	"parley/internal/lib/metrics"
	"parley/internal/people/login"
	"parley/internal/people/usage"
	"parley/internal/runtime"
	"parley/internal/store"
)

// meter adds up one turn's model calls, which may run at the same time.
type meter struct {
	mu       sync.Mutex
	used     event.Usage
	cost     usage.Money
	unpriced bool
	// refusal is the status of the last call, if that failed. Some runtimes do not pass it on.
	refusal atomic.Int32
	// failures counts the failed calls in a row, since failing.
	failures int
	failing  time.Time
	// flying counts the calls under way, and landed is closed when one ends.
	flying  int
	landed  chan struct{}
	dearest usage.Money
}

// reserve is the least that a call under way is reckoned to cost.
const reserve usage.Money = 1_000_000

// spokenFor reports whether the calls under way may empty a pot, so that the next has to wait for them.
func (m *meter) spokenFor(p usage.Budget) bool {
	return p.Cap > 0 && !p.Empty() && p.Spent+usage.Money(m.flying)*max(reserve, m.dearest) >= p.Cap
}

// awaitCall lets go of the lock until a call has ended.
func (m *meter) awaitCall(ctx context.Context) {
	if m.landed == nil {
		m.landed = make(chan struct{})
	}
	landed := m.landed
	m.mu.Unlock()
	defer m.mu.Lock()
	select {
	case <-landed:
	case <-ctx.Done():
	}
}

// hopeless notes how a call went, and reports whether to give up for a runtime that would go on trying.
func (m *meter) hopeless(c model.Call) bool {
	if c.Status < http.StatusBadRequest && c.Err == nil {
		m.refusal.Store(0)
		m.failures = 0
		return false
	}
	m.refusal.Store(int32(cmp.Or(c.Status, http.StatusBadGateway)))
	if m.failures++; m.failures == 1 {
		m.failing = time.Now()
	}
	return m.failures >= 6 && time.Since(m.failing) >= time.Minute
}

func (t *turn) pots(ctx context.Context, q *store.Queries) ([]usage.Budget, error) {
	budget := t.guard.Caps()
	return budget.Budgets(ctx, q, t.row.ID, t.agent.ID, t.asked.Speaker.On(t.row.Surface))
}

func (t *turn) outOfSteps() ending {
	return ending{event.StepLimit, fmt.Sprintf(`This turn reached its limit of %d model calls. Reply "continue" to keep it going.`, t.agent.MaxSteps)}
}

// admit lets a model call start, or ends the turn.
func (t *turn) admit(ctx context.Context) error {
	t.meter.mu.Lock()
	defer t.meter.mu.Unlock()
	pots, err := t.pots(ctx, t.Store.Queries)
	for ; err == nil && ctx.Err() == nil && slices.ContainsFunc(pots, t.meter.spokenFor); pots, err = t.pots(ctx, t.Store.Queries) {
		t.meter.awaitCall(ctx)
	}
	for _, pot := range pots {
		if pot.Empty() {
			t.end(ending{event.BudgetHit, pot.Refusal()})
		}
	}
	if t.guard.PayerGone(ctx) {
		t.end(ending{event.Stopped, "Stopped, since the login that paid for this turn was disconnected."})
	}
	if t.meter.used.Calls >= t.agent.MaxSteps {
		t.end(t.outOfSteps())
	}
	if ctx.Err() != nil || t.ending() {
		return errOver
	}
	if err := errors.Join(err, t.journal.MarkReached(ctx)); err != nil {
		t.log.Error("cannot record a model call", "err", err)
		return errors.New("the call could not be recorded")
	}
	t.meter.used.Calls++
	t.meter.flying++
	return nil
}

// charge records a call that has ended.
func (t *turn) charge(ctx context.Context, c model.Call) {
	if c.Err != nil && ctx.Err() == nil {
		t.log.Warn("cannot reach the model provider", "err", c.Err)
	}
	// Left alone, a runtime retries a refused key for minutes.
	if c.Status == http.StatusUnauthorized {
		t.end(t.failure(runtime.Login))
	}
	m := &t.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.flying = max(m.flying-1, 0); m.landed != nil {
		close(m.landed)
		m.landed = nil
	}
	if m.hopeless(c) {
		t.end(t.failure(runtime.Unknown))
	}
	if len(c.Allowances) > 0 {
		m.used.Allowances = c.Allowances
	}
	if c.Tokens.Plus(c.Unreported).Total() == 0 {
		return
	}
	var cost usage.Money
	if t.payer.Kind == login.Key {
		reported, known := t.Prices.Get().Cost(t.agent.Provider, c)
		m.cost, m.unpriced = m.cost+reported, m.unpriced || !known
		// A guess counts against the budgets, and is not shown as a figure.
		cost = t.Prices.Get().Charge(t.agent.Provider, c)
	}
	if m.dearest = max(m.dearest, cost); c.Tokens.Total() > 0 {
		m.used.Model, m.used.Tokens, m.used.Context = c.Model, m.used.Plus(c.Tokens), c.Tokens.Total()
	}

	err := t.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		err := charge(ctx, tx.Tx, store.Call{
			ConversationID: t.row.ID, TurnID: t.id, Agent: t.agent.ID, Speaker: t.asked.Speaker.On(t.row.Surface), Payer: t.payer.ID,
			Tokens: c.Tokens.Total(), Micros: int64(cost), CreatedAt: store.Now(),
		})
		if err != nil {
			return err
		}
		pots, err := t.pots(ctx, tx.Queries)
		for _, pot := range pots {
			if err == nil && cost > 0 && pot.Low() {
				_, err = t.audience.NoticeOnceIn(ctx, tx, pot.Topic(t.asked.Speaker.On(t.row.Surface)), fmt.Sprintf("Over 80%% of a budget is spent (%s).", pot))
			}
		}
		return err
	})
	if err != nil {
		t.log.Error("cannot record a model call", "err", err)
		t.end(endBroken)
	}
}

// meterPlan counts by the runtime's own word, where no gateway sees the calls.
func (t *turn) meterPlan(ctx context.Context, e runtime.Event) {
	if t.payer.Kind != login.Plan {
		return
	}
	switch e := e.(type) {
	case runtime.Called:
		t.meter.used.Calls++
		t.charge(ctx, model.Call{Model: e.Model, Tokens: e.Tokens})
	case runtime.Allowed:
		t.charge(ctx, model.Call{Allowances: e})
	case runtime.ToolEnded:
		// The next call may be on its way already.
		if t.meter.used.Calls >= t.agent.MaxSteps {
			t.end(t.outOfSteps())
		}
	}
}

// used is the turn's usage, once its calls have ended.
func (t *turn) used() (u event.Usage, called bool) {
	u = t.meter.used
	u.Model, u.ContextSize = usage.ModelName(t.launchedFor.model, u.Model), t.contextSize
	u.Payer, u.Statusline = t.payer.Whose, t.row.Statusline
	if !t.meter.unpriced {
		u.Cost = float64(t.meter.cost) / 1e6
	}
	return u, u.Total() > 0
}

// notePayer keeps what the turn found out about its login.
func (t *turn) notePayer(ctx context.Context, tx store.Owned, how ending) error {
	u, broken := t.meter.used, how == t.failure(runtime.Login)
	if !broken && u.Total() == 0 {
		return nil
	}
	return tx.SetPayer(ctx, t.payer.ID, broken, store.Allowances{V: u.Allowances, Valid: len(u.Allowances) > 0})
}

func charge(ctx context.Context, tx *store.Tx, c store.Call) error {
	tx.After(func() { metrics.Spend.WithLabelValues(string(c.Agent)).Add(float64(c.Micros) / 1e6) })
	return tx.AddCall(ctx, c)
}
