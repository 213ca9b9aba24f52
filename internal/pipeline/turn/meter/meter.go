// Package meter admits one turn's model calls, adds up what they use, and ends the turn at its limits.
package meter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"parley/internal/domain/event"
	"parley/internal/domain/money"
	"parley/internal/lib/live"
	"parley/internal/people/login"
	"parley/internal/people/usage"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
)

// Turn is what a meter needs of its turn. The methods are called from the gateway's goroutines.
type Turn interface {
	// End cuts the turn short, and Crash does so for a fault of Parley's.
	End(event.TurnEnded)
	Crash(error)
	Ending() bool
	// Payer is the one that the next call goes to.
	Payer() login.Payer
	// MarkReached stores that the turn is about to call the model.
	MarkReached(context.Context) error
}

// Options are what a meter is made of.
type Options struct {
	Turn   Turn
	Spec   turnspec.Spec
	Guard  *turnspec.Guard
	Store  *store.Queries
	Claim  *store.Claim
	Prices *live.Value[usage.Prices]
	Log    *slog.Logger
}

// Meter counts one turn's model calls, which may run at the same time.
type Meter struct {
	o Options

	mu   sync.Mutex
	used event.Usage
	cost money.Money
	// unpriced is true once a model with no known price has answered. The turn's cost is then not shown.
	unpriced bool
	// payer paid for the last call that used anything.
	payer  login.Payer
	causes Causes
	// inFlight counts the calls under way, and callEnded is closed when one of them ends.
	inFlight    int
	callEnded   chan struct{}
	dearestCall money.Money
}

// New returns a meter that has counted nothing.
func New(o Options) *Meter {
	return &Meter{o: o, payer: o.Spec.Payer, callEnded: make(chan struct{})}
}

// leastPerCall is the least that a call under way is reckoned to cost.
const leastPerCall money.Money = 1_000_000

var errOver = errors.New("the turn is over")

// Admit lets a model call start, or ends the turn.
func (m *Meter) Admit(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	budgets, err := m.awaitBudgets(ctx)
	if how, reached := m.limitReached(ctx, budgets); reached {
		m.o.Turn.End(how)
	}
	if ctx.Err() != nil || m.o.Turn.Ending() {
		return errOver
	}
	if err == nil {
		err = m.o.Turn.MarkReached(ctx)
	}
	if err != nil {
		m.o.Log.Error("cannot record a model call", "err", err)
		return errors.New("the call could not be recorded")
	}
	m.used.Calls++
	m.inFlight++
	return nil
}

func (m *Meter) budgets(ctx context.Context, q *store.Queries) ([]usage.Budget, error) {
	spec := m.o.Spec
	return m.o.Guard.Caps().Budgets(ctx, q, spec.Conversation.Root(), spec.Agent.ID, spec.Speaker())
}

// awaitBudgets returns the budgets once the calls under way can no longer use one up. It unlocks while it waits.
func (m *Meter) awaitBudgets(ctx context.Context) ([]usage.Budget, error) {
	for {
		budgets, err := m.budgets(ctx, m.o.Store)
		if err != nil || ctx.Err() != nil || !slices.ContainsFunc(budgets, m.mayBeUsedUp) {
			return budgets, err
		}
		callEnded := m.callEnded
		m.mu.Unlock()
		select {
		case <-callEnded:
		case <-ctx.Done():
		}
		m.mu.Lock()
	}
}

func (m *Meter) mayBeUsedUp(b usage.Budget) bool {
	pending := money.Money(m.inFlight) * max(leastPerCall, m.dearestCall)
	return b.Cap > 0 && !b.Empty() && b.Spent+pending >= b.Cap
}

func (m *Meter) limitReached(ctx context.Context, budgets []usage.Budget) (how event.TurnEnded, reached bool) {
	if i := slices.IndexFunc(budgets, usage.Budget.Empty); i >= 0 {
		return event.TurnEnded{Ending: event.BudgetHit, Say: budgets[i].Refusal()}, true
	}
	if m.o.Guard.PayerGone(ctx, m.o.Turn.Payer()) {
		const say = "Stopped, since the login that paid for this turn was disconnected."
		return event.TurnEnded{Ending: event.Stopped, Say: say}, true
	}
	return m.outOfSteps()
}

func (m *Meter) outOfSteps() (how event.TurnEnded, reached bool) {
	limit := m.o.Spec.Agent.MaxSteps
	say := fmt.Sprintf("This turn reached its limit of %d model calls.", limit)
	return event.TurnEnded{Ending: event.StepLimit, Say: say}, m.used.Calls >= limit
}

// Payer paid for the last call that used anything.
func (m *Meter) Payer() login.Payer {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.payer
}

// Usage is what the turn has used, for its footer.
func (m *Meter) Usage(contextSize int64) event.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	used := m.used
	used.Model = usage.ModelName(m.o.Spec.Model, used.Model)
	used.ContextSize = contextSize
	used.Payer = m.payer.Whose
	if m.payer.ID != m.o.Spec.Payer.ID {
		used.Fallback = string(m.payer.Provider)
	}
	used.Statusline = m.o.Spec.Conversation.Statusline
	if !m.unpriced {
		used.Cost = float64(m.cost) / 1e6
	}
	return used
}
