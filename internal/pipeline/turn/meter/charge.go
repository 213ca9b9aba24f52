package meter

import (
	"context"
	"fmt"

	"parley/internal/domain/fault"
	"parley/internal/domain/money"
	"parley/internal/gateway/model"
	"parley/internal/lib/metrics"
	"parley/internal/people/login"
	"parley/internal/runtime"
	"parley/internal/store"
)

// Charge records a call that has ended.
func (m *Meter) Charge(ctx context.Context, call model.Call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inFlight = max(m.inFlight-1, 0)
	close(m.callEnded)
	m.callEnded = make(chan struct{})

	m.causes.add(call.Cause)
	if len(call.Allowances) > 0 {
		m.used.Allowances = call.Allowances
	}
	if call.Unserved {
		m.used.Calls--
	}
	if call.Unserved && !call.BrokenOff {
		return
	}
	if call.Tokens.Plus(call.Unreported).Total() == 0 && call.Terms.Searches == 0 {
		return
	}
	m.payer = m.payerAt(call.Provider)
	if err := m.record(ctx, call, m.add(call)); err != nil {
		m.o.Turn.Crash(fmt.Errorf("record a model call: %w", err))
	}
}

// payerAt returns the turn's payer at a provider. A plan's calls name none.
func (m *Meter) payerAt(provider model.Provider) login.Payer {
	for _, fallback := range m.o.Spec.Fallbacks {
		if fallback.Provider == provider {
			return fallback
		}
	}
	return m.o.Spec.Payer
}

// add counts a call in the turn's totals, and returns what it counts against the budgets.
func (m *Meter) add(call model.Call) (charged money.Money) {
	if m.payer.Kind == login.Key {
		prices, provider := m.o.Prices.Get(), m.payer.Settings
		reported, known := prices.Cost(provider, call)
		m.cost += reported
		m.unpriced = m.unpriced || !known
		// A guess at what a cut call used counts against the budgets, and is not shown as a figure.
		charged = prices.Charge(provider, call)
	}
	m.dearestCall = max(m.dearestCall, charged)
	if call.Tokens.Total() > 0 {
		m.used.Model = call.Model
		m.used.Tokens = m.used.Plus(call.Tokens)
		m.used.Context = call.Tokens.Total()
	}
	return charged
}

// record stores a call, and warns the thread of each budget that is running low.
func (m *Meter) record(ctx context.Context, call model.Call, charged money.Money) error {
	spec := m.o.Spec
	return m.o.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		err := Record(ctx, tx.Tx, store.Call{
			ConversationID: spec.Conversation.Root(), TurnID: spec.ID, Agent: spec.Agent.ID, Speaker: spec.Speaker(),
			Payer: m.payer.ID, Tokens: call.Tokens.Total(), Micros: int64(charged), CreatedAt: store.Now(),
		})
		if err != nil || charged == 0 {
			return err
		}
		budgets, err := m.budgets(ctx, tx.Queries)
		if err != nil {
			return err
		}
		for _, budget := range budgets {
			if !budget.Low() {
				continue
			}
			warning := fmt.Sprintf("Over 80%% of a budget is spent (%s).", budget)
			if _, err := spec.Audience.NoticeOnceIn(ctx, tx, budget.Topic(spec.Speaker()), warning); err != nil {
				return err
			}
		}
		return nil
	})
}

// Record stores what a model call has cost.
func Record(ctx context.Context, tx *store.Tx, call store.Call) error {
	tx.After(func() { metrics.Spend.WithLabelValues(string(call.Agent)).Add(float64(call.Micros) / 1e6) })
	return tx.AddCall(ctx, call)
}

// Observe counts by the runtime's own word when a plan pays, since no gateway sees those calls.
func (m *Meter) Observe(ctx context.Context, e runtime.Event) {
	if m.o.Spec.Payer.Kind != login.Plan {
		return
	}
	switch e := e.(type) {
	case runtime.ModelCall:
		m.mu.Lock()
		// Background work can wake an agent again and again, with no tool's result in between.
		if how, reached := m.outOfSteps(); reached {
			m.o.Turn.End(how)
		}
		m.used.Calls++
		m.mu.Unlock()
		m.Charge(ctx, model.Call{Model: e.Model, Tokens: e.Tokens})
	case runtime.Allowances:
		m.Charge(ctx, model.Call{Allowances: e})
	case runtime.ToolEnded:
		// The next call may be on its way already.
		m.mu.Lock()
		defer m.mu.Unlock()
		if how, reached := m.outOfSteps(); reached {
			m.o.Turn.End(how)
		}
	}
}

// Explain fills in the cause of a runtime's failure from the provider's last answer, which some runtimes do not pass
// on.
func (m *Meter) Explain(cause fault.Cause) fault.Cause {
	m.mu.Lock()
	defer m.mu.Unlock()
	return fault.Agree(cause, m.causes.Last)
}
